"""What a database declares about a table, in terms that are the same for every engine. SQL text is the engine's own."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Event = Literal["insert", "update", "delete", "truncate"]
Action = Literal["no action", "restrict", "cascade", "set null", "set default"]


class TableName(NamedTuple):
    schema: str | None  # The real schema, even if it is the default one. None if the engine has no schemas.
    name: str


@dataclass(frozen=True, kw_only=True)
class KeyGenerator:
    """A sequence, an identity or an auto-increment."""

    sequence: TableName | None = None  # None if the counter is part of the table.
    next_value: int | None = None  # None if the account may not read it.
    increment: int = 1
    refuses_values: bool = False  # An INSERT needs OVERRIDING SYSTEM VALUE or IDENTITY_INSERT to give its own.


@dataclass(frozen=True, kw_only=True)
class ColumnDefinition:
    name: str
    type: str
    nullable: bool = True
    default: str | None = None
    is_computed: bool = False  # No statement may write it.
    on_update: str | None = None  # MySQL's ON UPDATE.
    generator: KeyGenerator | None = None
    definition: str | None = None  # On MySQL, all that follows its name in SHOW CREATE TABLE.


@dataclass(frozen=True, kw_only=True)
class Index:
    """An index, or a primary key or unique constraint."""

    name: str
    parts: tuple[str, ...]  # Each is a column's name, or the text of an expression.
    columns: tuple[str, ...]  # The columns that its parts use.
    is_unique: bool = False
    is_primary: bool = False
    predicate: str | None = None


@dataclass(frozen=True, kw_only=True)
class ForeignKey:
    name: str
    table: TableName
    columns: tuple[str, ...]
    parent: TableName
    parent_columns: tuple[str, ...]
    on_delete: Action = "no action"
    on_update: Action = "no action"
    definition: str | None = None  # On PostgreSQL, what follows ADD CONSTRAINT and its name, with schemas.


@dataclass(frozen=True, kw_only=True)
class Trigger:
    """One that is enabled."""

    name: str
    table: TableName  # It may be on a partition.
    timing: Literal["before", "after", "instead of"]
    events: frozenset[Event]
    definition: str | None = None  # The statement that creates it.
    mode: Literal["origin", "always"] = "origin"  # PostgreSQL's ENABLE mode.


@dataclass(frozen=True, kw_only=True)
class TableStructure:
    name: TableName
    columns: tuple[ColumnDefinition, ...]
    indexes: tuple[Index, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    is_transactional: bool = True  # False for MyISAM and its like.

    def column(self, name: str) -> ColumnDefinition | None:
        return next((each for each in self.columns if each.name == name), None)
