"""What another package may use to add a connector, a check or a kind of rule. These names are public.

Entry point groups: `platform_assets.connectors` (a Connector class, named as its `type`), `platform_assets.checks`
(a function under `@rule`, run on every table) and `platform_assets.rules` (a function of a Comparison and the `args`
of a business rule whose `plugin` names it).
"""

from platform_assets.migration.canonical import Reading
from platform_assets.migration.checks.rule import rule
from platform_assets.migration.comparison import Comparison
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.endpoint import Endpoint
from platform_assets.migration.findings import Finding
from platform_assets.migration.shapes import Column, Table

__all__ = ["Column", "Comparison", "Connector", "Endpoint", "Finding", "Reading", "Table", "rule"]
