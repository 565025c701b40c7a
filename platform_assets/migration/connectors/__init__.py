"""Reads the databases that a migration check compares. There is one module for each kind, and none can write.

`connector` is the interface, `sql` is what the SQL engines share, and `metadata` describes tables and columns. A new
connector is named in `_BUILT_IN`, or comes from another package through an entry point. An engine's quoting and
connecting are in `warehouse/primitives/`.
"""

from importlib import import_module
from typing import cast

from platform_assets.core.errors import ConfigError
from platform_assets.migration import entry_points
from platform_assets.migration.connectors.connector import Connector

_BUILT_IN = {
    **dict.fromkeys(("postgres", "postgresql", "neon"), "postgresql.PostgreSQL"),
    **dict.fromkeys(("sqlserver", "mssql"), "sqlserver.SQLServer"),
    **dict.fromkeys(("mysql", "mariadb"), "mysql.MySQL"),
    "mongodb": "mongodb.MongoDB",
    "sqlite": "sqlite.SQLite",
    "duckdb": "duckdb.DuckDB",
    "parquet": "parquet.Parquet",
    "sqlalchemy": "sqlalchemy_url.SQLAlchemyURL",
}


def has_connector(type_: str) -> bool:
    return type_.lower() in _BUILT_IN or type_ in entry_points.installed("connectors").names


def connector_for(type_: str) -> type[Connector]:
    if not has_connector(type_):
        added = entry_points.installed("connectors").names
        raise ConfigError(f"There is no connector of type {type_}. Use one of {', '.join([*_BUILT_IN, *added])}.")
    if type_.lower() not in _BUILT_IN:
        return cast(type[Connector], entry_points.load("connectors", type_))
    module, _, name = _BUILT_IN[type_.lower()].partition(".")
    return cast(type[Connector], getattr(import_module(f"{__name__}.{module}"), name))
