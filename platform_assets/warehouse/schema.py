"""Tables and columns, described without a dialect."""

from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal["text", "integer", "decimal", "float", "boolean", "date", "time", "timestamp", "instant", "json"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Column:
    """A `timestamp` is UTC with no zone attached. An `instant` is UTC with its zone."""

    name: str
    kind: Kind
    nullable: bool = True
    length: int | None = None
    precision: int = 0
    scale: int = 0


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]  # It is empty if rows may repeat. Such a table supports `insert`, but not `merge`.
    indexes: tuple[tuple[str, ...], ...] = ()
    uncompared: tuple[str, ...] = ()  # A merge writes these columns, but a difference in them alone updates no row.
    schema: str | None = None  # None means the connection's default schema.

    @property
    def keys(self) -> "Table":
        """The same table with only its key's columns."""
        by_name = {column.name.lower(): column for column in self.columns}
        return Table(self.name, tuple(by_name[name.lower()] for name in self.key), self.key, schema=self.schema)

    @property
    def compared(self) -> list[Column]:
        """The columns in which a difference makes a merge update a row."""
        return [column for column in self.columns if column.name not in (*self.key, *self.uncompared)]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]
