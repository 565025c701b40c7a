"""What the SQL engines have in common: they render values as text, and evaluate rules and hashes themselves."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import polars as pl

from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.warehouse.primitives.syntax import Syntax


@dataclass(frozen=True, kw_only=True)
class FilteredTable(TableMetadata):
    """Just the rows of a table that meet some conditions, which are in its engine's SQL."""

    conditions: tuple[str, ...]
    alias: str  # The table's name in them.

    @classmethod
    def of(cls, table: TableMetadata, conditions: tuple[str, ...], alias: str) -> Self:
        described = {each.name: getattr(table, each.name) for each in fields(TableMetadata)}
        return cls(**described, conditions=conditions, alias=alias)


@dataclass(frozen=True, kw_only=True)
class QueryTable(TableMetadata):
    """The rows of a SELECT, which is in its engine's SQL."""

    query: str


class SQLConnector(Connector):
    has_schemas = True
    syntax: ClassVar[Syntax] = Syntax()
    _connection: Any

    @abstractmethod
    def _select(self, readings: Sequence[ColumnReading], rows: str) -> Iterator[Sequence[pl.Series]]:
        """Like `batches`, for the rows of any `from <rows>` clause."""

    def close(self) -> None:
        self._connection.close()

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        cursor = self._connection.cursor()
        if parameters:
            cursor.execute(sql, parameters)
        else:
            cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else []

    def describe_query(self, query: str) -> tuple[ColumnMetadata, ...]:
        """The columns of a SELECT. By default their types are not known, and each value is read as what it is."""
        cursor = self._connection.cursor()
        cursor.execute(f"select * from ({query}) described where 1 = 0")
        return tuple(ColumnMetadata(column[0], "unknown") for column in cursor.description)

    def quote(self, name: str) -> str:
        return self.syntax.quote(name)

    def qualified(self, table: TableMetadata) -> str:
        return self.syntax.qualified(table.name, table.schema)

    def rows_of(self, table: TableMetadata) -> str:
        """What follows `from` to give the table's rows."""
        if isinstance(table, QueryTable):
            return f"({table.query}) {self.quote(table.name)}"
        if not isinstance(table, FilteredTable):
            return self.qualified(table)
        return f"{self.qualified(table)} {self.quote(table.alias)} where {' and '.join(table.conditions)}"

    def batches(self, table: TableMetadata, readings: Sequence[ColumnReading]) -> Iterator[Sequence[pl.Series]]:
        return self._select(readings, self.rows_of(table))

    def evaluate(self, query: str) -> list[Any]:
        """The rows of a config's SELECT, as the driver's values."""
        return self._query(query)

    def first_rows(
        self, table: TableMetadata, readings: Sequence[ColumnReading], order: Sequence[ColumnMetadata], limit: int
    ) -> Iterator[Sequence[pl.Series]]:
        # Each column is qualified, or an engine could sort by the selected text of the same name.
        by = ", ".join(f"t.{self.quote(column.name)}" for column in order) or "(select 1)"
        return self._select(readings, f"{self.qualified(table)} as t order by {by} {self.syntax.limit(limit)}")

    def breaking(
        self,
        table: TableMetadata,
        keys: Sequence[ColumnReading],
        rule: Expression,
        alias: str,
        inputs: Mapping[str, ColumnMetadata],
    ) -> Iterator[Sequence[pl.Series]]:
        conditions: tuple[str, ...] = ()
        if isinstance(table, FilteredTable):
            conditions = table.conditions
        names = {name: column.name for name, column in inputs.items()}
        broken = FilteredTable.of(table, (*conditions, f"not {rule.sql(self.dialect, alias, names)}"), alias)
        return self.batches(broken, keys)


class Hashes(NamedTuple):
    """The SQL expressions for a row's bucket and for its hash."""

    bucket: str
    row: str


class HashingConnector(SQLConnector):
    """An engine that can hash its own rows. When both sides can, they send only the buckets that differ."""

    @abstractmethod
    def bucket_of(self, key: Sequence[ColumnMetadata], buckets: int) -> str:
        """An expression that assigns each row to a bucket by its key."""

    @abstractmethod
    def row_hash(self, columns: Sequence[ColumnMetadata], algorithm: str) -> str:
        """A number of 60 bits or more, from a text of the row that no other row has."""

    @abstractmethod
    def portable_fields(self, column: ColumnMetadata) -> list[str]:
        """Expressions for a value in a form that all engines share, or none if its type has no such form.

        Text is two fields: its length in bytes of UTF-8, and itself. Any other value is one, with no comma in it.
        A timestamp is in UTC with no trailing zeros, a boolean 0 or 1, and the fields of NULL are empty.
        """

    @abstractmethod
    def portable_hash(self, fields: Sequence[str], algorithm: str, digits: int) -> str:
        """The first hex digits, as a number, of the digest of these fields joined by commas."""

    def bucket_sums(
        self, table: TableMetadata, hashes: Hashes, newest: ColumnMetadata | None
    ) -> list[tuple[int, int, int, bool]]:
        """Each bucket with its count, the sum of its hashes, and whether it holds the latest `newest`."""
        latest = f"max({self.quote(newest.name)})" if newest else "0"
        holds_latest = "latest = max(latest) over ()" if newest else "false"
        return self._query(
            f"select bucket, n, total, {holds_latest} from (select {hashes.bucket} as bucket, "
            f"count(*) as n, sum({hashes.row}) as total, {latest} as latest "
            f"from {self.rows_of(table)} group by 1) sums"
        )


def grouped_keys(rows: Iterable[Sequence[Any]]) -> tuple[tuple[str, ...], ...]:
    """Groups (index, column) rows into keys. An index on an expression, whose column is None, is left out."""
    keys: dict[object, list[Any]] = {}
    for index, column in rows:
        keys.setdefault(index, []).append(column)
    return tuple(tuple(key) for key in keys.values() if None not in key)
