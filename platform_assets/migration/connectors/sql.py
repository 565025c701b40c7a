"""What the SQL engines have in common: they spell values as text, and run a rule themselves."""

import io
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.csv

from platform_assets.core.queries import identifier
from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.connectors.connector import BATCH_BYTES, Connector
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.snapshot.canonical import ColumnReading


class SQLConnector(Connector):
    has_schemas, limit = True, "limit {}"
    _connection: Any

    @abstractmethod
    def _select(self, readings: Sequence[ColumnReading], rows: str) -> Iterator[Sequence[pl.Series]]:
        """`batches`, of whatever `from <rows>` gives."""

    def close(self) -> None:
        self._connection.close()

    def _ask(self, sql: str, *parameters: object) -> list[Any]:
        cursor = self._connection.cursor()
        cursor.execute(sql, *[parameters] * bool(parameters))
        return list(cursor.fetchall()) if cursor.description else []

    def quote(self, name: str) -> str:
        return identifier(name)

    def qualified(self, table: TableMetadata) -> str:
        return ".".join(map(self.quote, filter(None, [table.schema, table.name])))

    def batches(self, table: TableMetadata, readings: Sequence[ColumnReading]) -> Iterator[Sequence[pl.Series]]:
        return self._select(readings, self.qualified(table))

    def first_rows(
        self, table: TableMetadata, readings: Sequence[ColumnReading], order: Sequence[ColumnMetadata], limit: int
    ) -> Iterator[Sequence[pl.Series]]:
        # By the table's name, or an engine could take the name for that of the value's text.
        by = ", ".join(f"t.{self.quote(column.name)}" for column in order) or "(select 1)"
        return self._select(readings, f"{self.qualified(table)} as t order by {by} {self.limit.format(limit)}")

    def breaking(
        self,
        table: TableMetadata,
        keys: Sequence[ColumnReading],
        rule: Expression,
        alias: str,
        inputs: Mapping[str, ColumnMetadata],
    ) -> Iterator[Sequence[pl.Series]]:
        test = rule.sql(self.dialect, alias, {name: column.name for name, column in inputs.items()})
        return self._select(keys, f"{self.qualified(table)} as {self.quote(alias)} where not {test}")


class Hashes(NamedTuple):
    """Two expressions on a row."""

    bucket: str
    row: str


class HashingConnector(SQLConnector):
    """An engine that can hash its own rows. Two such then send only the buckets that differ."""

    @abstractmethod
    def bucket_of(self, key: Sequence[ColumnMetadata], buckets: int) -> str:
        """An expression that spreads rows by their key."""

    @abstractmethod
    def row_hash(self, columns: Sequence[ColumnMetadata], algorithm: str) -> str:
        """A number of 60 bits or more, from a text of the row that no other row has."""

    @abstractmethod
    def portable_fields(self, column: ColumnMetadata) -> list[str]:
        """Expressions for a value as every engine spells it, or none if its type has no such spelling.

        Text is two fields: its length in bytes of UTF-8, and itself. Any other value is one, with no comma in it.
        A moment is in UTC with no trailing zeros, a boolean 0 or 1, and the fields of NULL are empty.
        """

    @abstractmethod
    def portable_hash(self, fields: Sequence[str], algorithm: str, digits: int) -> str:
        """The first hex digits, as a number, of the digest of these fields joined by commas."""

    def bucket_sums(
        self, table: TableMetadata, hashes: Hashes, newest: ColumnMetadata | None
    ) -> list[tuple[int, int, int, bool]]:
        """Each bucket with its count, the sum of its hashes, and whether it holds the latest `newest`."""
        latest = f"max({self.quote(newest.name)})" if newest else "0"
        return self._ask(
            f"select bucket, n, total, {'latest = max(latest) over ()' if newest else 'false'} from (select {hashes.bucket} as bucket, "
            f"count(*) as n, sum({hashes.row}) as total, {latest} as latest "
            f"from {self.qualified(table)} group by 1) sums"
        )

    def batches_in(
        self, table: TableMetadata, readings: Sequence[ColumnReading], bucket: str, buckets: Iterable[int]
    ) -> Iterator[Sequence[pl.Series]]:
        return self._select(readings, f"{self.qualified(table)} where {bucket} in ({', '.join(map(str, buckets))})")


def grouped_keys(rows: Iterable[Sequence[Any]]) -> tuple[tuple[str, ...], ...]:
    """From each unique index's name with each of its columns. One on an expression, whose column is None, is left out."""
    keys: dict[object, list[Any]] = {}
    for index, column in rows:
        keys.setdefault(index, []).append(column)
    return tuple(tuple(key) for key in keys.values() if None not in key)


def csv_batches(lines: Iterable[bytes | memoryview], width: int) -> Iterator[Sequence[pl.Series]]:
    """Parses whole CSV lines, in which only NULL is empty and unquoted. That is many times quicker than a driver's rows.

    Each line starts with one more field, which is dropped. It keeps a row of one NULL from being a blank line.
    """
    names = [str(at) for at in range(width + 1)]
    convert = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.large_string()),
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
        include_columns=names[1:],
    )

    def parsed(block: bytearray) -> list[pl.Series]:
        read = pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False)
        parse = pyarrow.csv.ParseOptions(newlines_in_values=True)
        return pl.DataFrame(pyarrow.csv.read_csv(io.BytesIO(block), read, parse, convert)).get_columns()

    block = bytearray()
    for line in lines:
        block += line
        if len(block) > BATCH_BYTES:
            yield parsed(block)
            block = bytearray()
    if block:
        yield parsed(block)
