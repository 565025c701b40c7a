"""One module for each kind of database. Each reads, and none can write."""

from importlib import import_module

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
}


def connector_for(type_: str) -> type[Connector]:
    added = entry_points.installed("connectors").names
    if type_.lower() not in _BUILT_IN and type_ not in added:
        raise ConfigError(f"There is no connector of type {type_}. Use one of {', '.join([*_BUILT_IN, *added])}.")
    module, _, name = _BUILT_IN.get(type_.lower(), "").partition(".")
    found: type[Connector] = (
        getattr(import_module(f"{__name__}.{module}"), name) if name else entry_points.load("connectors", type_)
    )
    return found
