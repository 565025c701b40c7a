"""The interface through which a database's catalog is read."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from platform_assets.migration.catalog.structure import ForeignKey, KeyRange, Listing, TableStructure
from platform_assets.migration.connectors.metadata import TableMetadata
from platform_assets.migration.connectors.sql import SQLConnector


class Inspector(ABC):
    engine: ClassVar[str]  # sqlglot's name for its dialect.

    def __init__(self, connector: SQLConnector) -> None:
        self.connector = connector

    @abstractmethod
    def table(self, table: TableMetadata) -> TableStructure: ...

    @abstractmethod
    def references_to(self, table: TableMetadata) -> tuple[ForeignKey, ...]:
        """The foreign keys of any table, in any schema, whose parent is this one."""

    @abstractmethod
    def default_schema(self) -> str | None: ...

    def schemas(self) -> list[str | None]:
        """Every schema that is the application's."""
        return [self.default_schema()]

    @abstractmethod
    def views(self, schema: str | None) -> Listing: ...

    def routines(self, schema: str | None) -> Listing:
        return Listing()

    def sequences(self, schema: str | None) -> Listing:
        """Those that generate no column's values, since the others are compared with their tables."""
        return Listing()

    def key_range(self, table: TableMetadata, column: str) -> KeyRange | None:
        """Of all the table's rows, whatever a config's `where` leaves out. None if it has no values."""
        name = self.connector.quote(column)
        lowest, highest = self.query(f"select min({name}), max({name}) from {self._rows(table)}")[0]
        return None if highest is None else KeyRange(int(lowest), int(highest))

    def holds(self, table: TableMetadata, column: str, key: int) -> bool:
        counted = f"select count(*) from {self._rows(table)} where {self.connector.quote(column)} = {key:d}"
        return bool(self.query(counted)[0][0])

    def _rows(self, table: TableMetadata) -> str:
        return ".".join(self.connector.quote(part) for part in (table.schema, table.name) if part)

    def query(self, sql: str, *parameters: object) -> list[Any]:
        return self.connector._query(sql, *parameters)
