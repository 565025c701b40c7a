"""One module for each kind of database. Each reads, and none can write."""

from importlib import import_module

from platform_assets.core.errors import ConfigError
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
    if type_.lower() not in _BUILT_IN:
        raise ConfigError(f"There is no connector of type {type_}. Use one of {', '.join(_BUILT_IN)}.")
    module, name = _BUILT_IN[type_.lower()].split(".")
    found: type[Connector] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
