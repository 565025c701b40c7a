"""What a database declares about a table, in terms that are the same for every engine. SQL text is the engine's own."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Event = Literal["insert", "update", "delete", "truncate"]
Action = Literal["no action", "restrict", "cascade", "set null", "set default"]


class TableName(NamedTuple):
    schema: str | None  # The real schema, even if it is the default one. None if the engine has no schemas.
    name: str

    def label(self, default_schema: str | None) -> str:
        return self.name if self.schema == default_schema else f"{self.schema}.{self.name}"


@dataclass(frozen=True, kw_only=True)
class KeyGenerator:
    """A sequence, an identity or an auto-increment."""

    sequence: TableName | None = None  # None if the counter is part of the table.
    next_value: int | None = None  # None if the account may not read it.
    increment: int = 1
    refuses_values: bool = False  # An INSERT needs OVERRIDING SYSTEM VALUE or IDENTITY_INSERT to give its own.
    limit: int | None = None  # The last value that it may hand out, if it has one of its own and does not cycle.
    is_implicit: bool = False  # SQLite's rowid, which any INTEGER PRIMARY KEY is, wanted or not.


class KeyRange(NamedTuple):
    lowest: int
    highest: int


@dataclass(frozen=True)
class Collation:
    """What it takes for equal. None where that is not known."""

    name: str
    ignores_case: bool | None = False
    ignores_accents: bool | None = False
    ignores_padding: bool | None = False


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
    base_type: str | None = None  # What a domain or an alias type stands for.
    labels: tuple[str, ...] | None = None  # Of an enum, a set or an array of enums.
    charset: str | None = None  # None if it holds all of Unicode.
    collation: Collation | None = None


@dataclass(frozen=True, kw_only=True)
class Index:
    """An index, or a primary key or unique constraint."""

    name: str
    parts: tuple[str, ...]  # Each is a column's name, or the text of an expression.
    columns: tuple[str, ...]  # The columns that its parts use.
    is_unique: bool = False
    is_primary: bool = False
    predicate: str | None = None
    method: str = "btree"  # Or fulltext, spatial, exclusion, or the engine's own word.
    prefixes: tuple[tuple[str, int], ...] = ()  # MySQL's columns of which only the first characters are indexed.
    nulls_are_equal: bool = False
    collations: tuple[tuple[str, Collation], ...] = ()  # The columns that it compares otherwise than they do.
    definition: str | None = None  # On PostgreSQL, what follows USING, or else an exclusion constraint.


@dataclass(frozen=True)
class CheckConstraint:
    name: str
    expression: str
    column: str | None = None  # Set for a domain's, in which VALUE stands for this column.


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
    """One that is enabled. A PostgreSQL rule counts as one, since it too acts on each write."""

    name: str
    table: TableName  # It may be on a partition.
    timing: Literal["before", "after", "instead of"]
    events: frozenset[Event]
    definition: str | None = None  # The statement that creates it.
    mode: Literal["origin", "always"] = "origin"  # PostgreSQL's ENABLE mode.
    body: str | None = None  # What it runs. On PostgreSQL, the source of its function.
    condition: str | None = None  # On PostgreSQL, its columns, its level and its WHEN.
    kind: Literal["trigger", "rule"] = "trigger"


@dataclass(frozen=True)
class PartitionConstraint:
    """A constraint or an index on one partition of a PostgreSQL table."""

    check: str  # The structure check that it falls under.
    partition: str
    name: str
    definition: str
    is_own: bool  # False if it comes from the partitioned table.


@dataclass(frozen=True, kw_only=True)
class TableStructure:
    name: TableName
    columns: tuple[ColumnDefinition, ...]
    indexes: tuple[Index, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    is_transactional: bool = True  # False for MyISAM and its like.
    engine: str = ""  # sqlglot's name for its dialect, or empty if it was read through SQLAlchemy.
    is_view: bool = False
    checks: tuple[CheckConstraint, ...] = ()
    is_inherited: bool = False  # Other tables inherit from it, so their rows are read as its own.
    partitions: tuple[str, ...] = ()
    partition_constraints: tuple[PartitionConstraint, ...] = ()
    key_ranges: dict[str, KeyRange] = field(default_factory=dict)  # Of the columns that either side generates.
    collisions: frozenset[str] = frozenset()  # The generated columns that already hold their next value.
    unseen: dict[str, str] = field(default_factory=dict)  # By check, why the catalog may not show everything.

    def column(self, name: str) -> ColumnDefinition | None:
        return next((each for each in self.columns if each.name == name), None)


@dataclass(frozen=True, kw_only=True)
class SchemaObject:
    """A view, a routine or a sequence."""

    name: TableName
    kind: str
    body: str | None = None  # None if the account may not read it.
    arguments: str = ""
    definition: str | None = None  # The statement that creates it.
    generator: KeyGenerator | None = None
    is_for_triggers: bool = False
    is_populated: bool = True  # False for a materialized view that must be refreshed before it can be read.


@dataclass(frozen=True)
class Listing:
    objects: tuple[SchemaObject, ...] = ()
    unseen: str | None = None  # Why there may be more.
