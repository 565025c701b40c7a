"""The interface of a warehouse. The SQL here is portable, and each dialect supplies the rest."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from platform_assets.core.errors import ConfigError
from platform_assets.warehouse.primitives.syntax import Syntax
from platform_assets.warehouse.schema import Column, Table

if TYPE_CHECKING:
    import polars as pl

Row = tuple[Any, ...]


class QueryError(ConfigError):
    """The database refused SQL that a person wrote."""


class NotAQuery(QueryError):
    def __init__(self, hint: str = "") -> None:
        super().__init__(f"Only one query that reads can be run here, such as a SELECT. {hint}".strip())


class ValueQueryError(QueryError):
    """The SQL is valid, but failed on a value in the data."""


def unsupported_type(table: str, column: str, type_: str) -> ConfigError:
    if table.lower().startswith("file_load_"):
        return ConfigError(f"The table {table} is another loader's. Rename it, and a new one is made beside it.")
    return ConfigError(
        f"Column {column} of table {table} is {type_}, a type that no model field gives. "
        "Rename that table, or choose another table_name."
    )


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    rows: Iterator[Row]


class Session(ABC):
    """One transaction. Parameters are written `?`, and a `schema` of None means the connection's default schema."""

    syntax: ClassVar[Syntax]
    nul_error: ClassVar[str | None] = None  # Why a text column is unfit if it has a NUL character, if it is.

    @abstractmethod
    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]: ...

    @abstractmethod
    def query(self, sql: str) -> QueryResult:
        """Runs a person's query, which may only read. Raises QueryError."""

    @abstractmethod
    def columns(self, table: str, schema: str | None = None) -> list[Column]:
        """A table's columns as they are now, or none if there is no such table."""

    @abstractmethod
    def stage(self, table: Table, files: Sequence[Path]) -> AbstractContextManager[str]:
        """Exposes these Parquet files as a temporary table with the table's columns, and yields its name."""

    @abstractmethod
    def type_of(self, column: Column) -> str: ...

    def quote(self, name: str) -> str:
        return self.syntax.quote(name)

    def qualified(self, table: str, schema: str | None = None) -> str:
        """A table's name as a statement refers to it."""
        return self.syntax.qualified(table, schema)

    def name_of(self, table: Table) -> str:
        return self.qualified(table.name, table.schema)

    def names(self, names: Iterable[str], prefix: str = "") -> str:
        return ", ".join(prefix + self.quote(name) for name in names)

    def same_key(self, table: Table, left: str, right: str) -> str:
        return " and ".join(f"{left}.{name} = {right}.{name}" for name in map(self.quote, table.key))

    def absent(self, table: Table, stages: Sequence[str]) -> str:
        """A condition that holds for the table's rows whose key is in none of the stages."""
        same_key = self.same_key(table, "_s", self.quote(table.name))
        return "(" + " and ".join(f"not exists (select 1 from {stage} _s where {same_key})" for stage in stages) + ")"

    def present(self, table: Table, stage: str) -> str:
        """A condition that holds for the table's rows whose key is in the stage."""
        return f"exists (select 1 from {stage} _s where {self.same_key(table, '_s', self.quote(table.name))})"

    def limit(self, rows: int) -> str:
        return self.syntax.limit(rows)

    def fitted(self, table: Table) -> Table:
        """The table as this database would store it."""
        return table

    def has_key(self, table: Table) -> bool:
        """Whether the existing table enforces this key (or has none, if none is wanted), and can roll back."""
        return True

    def unfit(self, table: Table) -> Iterator[tuple["pl.Expr", str]]:
        """Filters that find valid rows which this database cannot store, each with the reason."""
        yield from ()

    def definitions(self, table: Table) -> str:
        return ", ".join(map(self.definition, table.columns))

    def definition(self, column: Column) -> str:
        return f"{self.quote(column.name)} {self.type_of(column)}{'' if column.nullable else ' not null'}"

    @abstractmethod
    def create(self, table: Table) -> None:
        """Creates the table and its schema, unless they exist."""

    def drop(self, table: str, schema: str | None = None) -> None:
        """Drops the table if it exists."""
        self.execute(f"drop table if exists {self.qualified(table, schema)}")

    def dependents(self, table: Table, column: str | None = None) -> list[str]:
        """Describes the objects that prevent a change of this column's type or, given none, dropping the table."""
        return []

    def alter(self, table: str, before: Column | None, after: Column, schema: str | None = None) -> None:
        """Adds a column, or widens one."""
        alter, name = f"alter table {self.qualified(table, schema)}", self.quote(after.name)
        if before is None:
            self.execute(f"{alter} add column {self.definition(after)}")
            return
        if self.type_of(before) != self.type_of(after):
            self.execute(f"{alter} alter column {name} type {self.type_of(after)}")
        if after.nullable and not before.nullable:
            self.execute(f"{alter} alter column {name} drop not null")

    def count(self, rows: str, parameters: Sequence[object] = ()) -> int:
        """How many rows `from <rows>` gives."""
        return int(self.execute(f"select count(*) from {rows}", parameters)[0][0])

    @abstractmethod
    def merge(self, table: Table, stage: str) -> tuple[int, int]:
        """Inserts new keys and updates rows that differ. Returns both counts."""

    def insert(self, table: Table, stage: str) -> None:
        """Adds every row of the stage."""
        names = self.names(table.names)
        self.execute(f"insert into {self.name_of(table)} ({names}) select {names} from {stage}")

    def fill(self, table: Table, files: Sequence[Path]) -> None:
        """Loads a table that this transaction has just created."""
        with self.stage(table, files) as stage:
            if table.key:
                self.merge(table, stage)
            else:
                self.insert(table, stage)

    def differs(self, was: str, now: str, column: Column) -> str:
        return f"cast({was} as {self.type_of(column)}) is distinct from {now}"

    def compare(self, table: Table, stage: str) -> tuple[int, int]:
        """What `merge` would return, even if the table has yet to gain or widen a column."""
        existing = {column.name.lower() for column in self.columns(table.name, table.schema)}
        conditions = []
        for column in self.fitted(table).compared:
            name = self.quote(column.name)
            stored = f"t.{name}" if column.name.lower() in existing else "null"
            conditions.append(self.differs(stored, f"s.{name}", column))
        differs = " or ".join(conditions)
        matched = f"{stage} s join {self.name_of(table)} t on {self.same_key(table, 't', 's')}"
        return self.count(stage) - self.count(matched), self.count(f"{matched} where {differs or '1 = 0'}")

    def already_stored(self, table: Table, file: Path) -> "pl.Series | None":
        """For each row of a Parquet file, whether a merge would certainly leave the table as it is.

        It reads the whole table. It is None where staging every row is the quicker way to find out.
        """
        return None

    def has_same_checksum(self, table: Table, stage: str) -> bool:
        """Whether a checksum shows that both have the same rows. If not, or if there is none, use `compare`."""
        return False

    def exact_grouping(self, column: Column) -> str:
        """What to group by so that only equal values of this column fall together."""
        return self.quote(column.name)

    def compare_whole_rows(self, table: Table, stage: str) -> tuple[int, int]:
        """How many of the stage's rows the table lacks, and how many others it has. Equal rows count each time."""
        names = self.names(table.names)
        both = f"select {names}, 1 as _side from {stage} union all select {names}, -1 from {self.name_of(table)}"
        groups = ", ".join(map(self.exact_grouping, self.fitted(table).columns))
        ((missing, extra),) = self.execute(
            "select sum(case when _net > 0 then _net else 0 end), sum(case when _net < 0 then -_net else 0 end) "
            f"from (select sum(_side) as _net from ({both}) _both group by {groups}) _groups"
        )
        return int(missing or 0), int(extra or 0)


class Warehouse(Protocol):
    def writing(self) -> AbstractContextManager[Session]:
        """A transaction that commits if its block succeeds, and rolls back otherwise."""

    def reading(self, stages: bool = False) -> AbstractContextManager[Session]:
        """A session that changes no table. With `stages`, it may still stage rows."""

    def release(self) -> None:
        """Closes any connection that was left open for the next transaction."""
