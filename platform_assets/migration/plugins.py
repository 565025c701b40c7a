"""What another package may use to add a connector, a check or a kind of rule. These names are public.

Entry point groups: `platform_assets.connectors` (a Connector class, named as its `type`), `platform_assets.checks`
(a function under `@rule`, run on every table) and `platform_assets.rules` (a function of a Comparison and the `args`
of a business rule whose `plugin` names it).
"""

from platform_assets.migration.checks.rule import rule
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.findings import Finding
from platform_assets.migration.snapshot.canonical import ColumnReading

# The names that these three were first published under.
Column = ColumnMetadata
Table = TableMetadata
Reading = ColumnReading

__all__ = ["Column", "Comparison", "Connector", "Endpoint", "Finding", "Reading", "Table", "rule"]
