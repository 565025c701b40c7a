"""Reads what a database declares, apart from its rows: keys, constraints, indexes, triggers, views and routines.

`structure` has those facts in terms that are the same for every engine, and `engines/` has an inspector for each.
"""

from importlib import import_module
from typing import cast

from platform_assets.core.errors import ConfigError
from platform_assets.migration.catalog.inspector import Inspector
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector

# By the module of the connector, so that no engine's module is imported before it is needed.
_INSPECTORS = {
    "platform_assets.migration.connectors.postgresql": "postgresql.PostgreSQLInspector",
    "platform_assets.migration.connectors.mysql": "mysql.MySQLInspector",
    "platform_assets.migration.connectors.sqlite": "sqlite.SQLiteInspector",
    "platform_assets.migration.connectors.duckdb": "duckdb.DuckDBInspector",
    "platform_assets.migration.connectors.sqlserver": "sqlserver.SQLServerInspector",
    "platform_assets.migration.connectors.sqlalchemy_url": "reflection.ReflectionInspector",
}


def inspector_for(connector: Connector) -> Inspector | None:
    """None for an engine that declares no structure, such as Parquet."""
    inspector = _inspector_name(type(connector))
    if not inspector:
        return None
    module, _, name = inspector.partition(".")
    return cast(Inspector, getattr(import_module(f"{__name__}.engines.{module}"), name)(connector))


def declares_structure(type_: str) -> bool:
    """`type_` is a connector's. A stored run may name a plugin that is no longer installed."""
    try:
        return _inspector_name(connector_for(type_)) is not None
    except ConfigError:
        return False


def _inspector_name(connector: type[Connector]) -> str | None:
    return next((_INSPECTORS[kind.__module__] for kind in connector.__mro__ if kind.__module__ in _INSPECTORS), None)
