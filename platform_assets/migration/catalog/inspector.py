"""The interface through which a database's catalog is read."""

from abc import ABC, abstractmethod

from platform_assets.migration.catalog.structure import ForeignKey, TableStructure
from platform_assets.migration.connectors.metadata import TableMetadata


class Inspector(ABC):
    @abstractmethod
    def table(self, table: TableMetadata) -> TableStructure: ...

    @abstractmethod
    def references_to(self, table: TableMetadata) -> tuple[ForeignKey, ...]:
        """The foreign keys of any table, in any schema, whose parent is this one."""
