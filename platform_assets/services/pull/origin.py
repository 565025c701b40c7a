"""Reads a database source's rows through a connector."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from sqlglot import exp

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.wording import listed
from platform_assets.ingestion.load.pull.puller import Extract
from platform_assets.ingestion.readers.database.reader import write_extract
from platform_assets.ingestion.readers.layout.header import Matcher
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source_columns import supplied_fields
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.config.expressions import require_select
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector, cause_of
from platform_assets.migration.connectors.metadata import TEXTS, ColumnMetadata, Documents, TableMetadata
from platform_assets.migration.connectors.sql import QueryTable, SQLConnector
from platform_assets.migration.snapshot.canonical import ColumnReading, normalize

_ZONED_TYPE = re.compile(r"with (local )?time zone|tz|offset", re.I)


@dataclass(frozen=True)
class DatabaseOrigin:
    source: DatabaseSource
    endpoint: Endpoint

    @property
    def label(self) -> str:
        return self.endpoint.label

    def extract(self, path: Path, since: str | None) -> Extract:
        with connector_for(self.endpoint.type).opened(self.endpoint, "url") as connector:
            try:
                return self._extract(connector, path, since)
            except CouldNotRun:
                raise
            except Exception as error:  # Each driver has its own errors, whose text may hold a secret.
                raise CouldNotRun(f"{self.label} could not be read: {cause_of(error, self.endpoint)}.") from None

    def _extract(self, connector: Connector, path: Path, since: str | None) -> Extract:
        table = self._describe(connector)
        columns, absent = self._columns(table)
        highest = None
        if self.source.cursor:
            cursor = table.find(self.source.cursor)
            if cursor is None:
                raise ConfigError(f"The cursor {self.source.cursor} is none of the origin's columns. Correct it.")
            if isinstance(connector, SQLConnector):
                highest = _highest(connector, table, cursor)
                table = table if since is None else _rows_since(connector, table, cursor, since)
        readings = [ColumnReading.unpaired(column) for column in columns]
        batches = (list(map(self._cells, batch, readings)) for batch in connector.batches(table, readings))
        write_extract(path, {column.name: column.kind not in TEXTS for column in columns}, batches)
        return Extract(highest, absent)

    def _describe(self, connector: Connector) -> TableMetadata:
        if self.source.query:
            if not isinstance(connector, SQLConnector):
                raise ConfigError(f"{self.endpoint.type} has no SQL. Give table, which may name a view, and no query.")
            query = require_select(self.source.query, connector.dialect, "The query")
            return QueryTable("origin", None, connector.describe_query(query), query=query)
        whole = str(self.source.table)
        schema, _, name = whole.rpartition(".")
        located = connector.locate(whole, None)
        if not located and schema and connector.has_schemas:
            located = connector.locate(name, schema)
        if not located:
            raise ConfigError(f"{self.label} has no table {whole}, or this user may not see it. Correct `table`.")
        return connector.describe(*located)

    def _columns(self, table: TableMetadata) -> tuple[list[ColumnMetadata], list[str]]:
        """Returns the columns that the model takes, since no other should leave the origin, and the fields with none."""
        fields = supplied_fields(self.source)
        matcher = Matcher(fields)
        takes_all = self.source.source_model.model_config.get("extra") in ("forbid", "allow")
        columns = [column for column in table.columns if takes_all or matcher.field(column.name)]
        if len({column.name for column in columns}) < len(columns):
            raise ConfigError("The query has two columns of one name. Give each its own.")
        found = {matcher.field(column.name) for column in columns}
        absent = [field for field in fields if field.name not in found]
        if any(column.documents for column in table.columns):  # A field that no document has is null in each.
            paths = [Documents((field.headers[0],), absent=0, null=0) for field in absent]
            return [*columns, *(ColumnMetadata(each.path[0], "unknown", documents=each) for each in paths)], []
        required = [field.headers[0] for field in absent if field.required]
        if required or not columns:
            raise ConfigError(
                f"The origin has no column {listed(required or [fields[0].name])}. Its columns are "
                f"{listed([column.name for column in table.columns], 50)}. Correct the model, or give the field an alias."
            )
        return columns, [field.name for field in absent]

    def _cells(self, values: pl.Series, reading: ColumnReading) -> pl.Series:
        """Rewrites what engines each render in their own way."""
        column = reading.column
        if column.kind == "timestamp" and self._is_in_utc(column):
            return normalize(values, reading) + "Z"
        return normalize(values, reading) if column.kind in ("boolean", "char", "float", "real") else values

    def _is_in_utc(self, column: ColumnMetadata) -> bool:
        if self.endpoint.type in ("mysql", "mariadb"):
            return column.type.startswith("timestamp")
        return self.endpoint.type != "sqlite" and bool(column.documents or _ZONED_TYPE.search(column.type))


def _highest(connector: SQLConnector, table: TableMetadata, cursor: ColumnMetadata) -> str | None:
    name = connector.quote(cursor.name)
    query = f"select max({name}) as {name} from {connector.rows_of(table)}"
    found: list[Sequence[pl.Series]] = list(
        connector.batches(QueryTable("highest", None, (cursor,), query=query), [ColumnReading.unpaired(cursor)])
    )
    highest: str | None = found[0][0][0]
    return highest


def _rows_since(connector: SQLConnector, table: TableMetadata, cursor: ColumnMetadata, since: str) -> QueryTable:
    is_number = cursor.kind not in TEXTS and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", since)
    is_bytes = cursor.kind == "binary" and re.fullmatch(r"\\x[0-9A-Fa-f]+", since)  # SQL Server's rowversion.
    value: exp.Expr = exp.Literal.number(since) if is_number else exp.Literal.string(since)
    if is_bytes:
        value = exp.HexString(this=since[2:])
    name = connector.quote(cursor.name)
    condition = f"{name} >= {value.sql(connector.dialect)} or {name} is null"
    return QueryTable(
        "recent", None, table.columns, query=f"select * from {connector.rows_of(table)} where {condition}"
    )
