"""The statements of a repair that differ between engines. Quoting, literals and types come from the engine's syntax."""

from platform_assets.migration.repair.dialects.dialect import Dialect
from platform_assets.migration.repair.dialects.duckdb import DuckDBDialect
from platform_assets.migration.repair.dialects.mysql import MySQLDialect
from platform_assets.migration.repair.dialects.postgresql import PostgreSQLDialect
from platform_assets.migration.repair.dialects.sqlite import SQLiteDialect
from platform_assets.migration.repair.dialects.sqlserver import SQLServerDialect

__all__ = ["DIALECTS", "Dialect"]

# By sqlglot's name for the dialect, which is what a connector declares.
DIALECTS: dict[str, Dialect] = {
    "postgres": PostgreSQLDialect(),
    "mysql": MySQLDialect(),
    "tsql": SQLServerDialect(),
    "sqlite": SQLiteDialect(),
    "duckdb": DuckDBDialect(),
}
