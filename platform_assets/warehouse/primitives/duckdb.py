"""DuckDB's literals, type names and connection."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from platform_assets.warehouse.primitives.syntax import Syntax

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class DuckDBSyntax(Syntax):
    types: ClassVar[Mapping[str, str]] = {
        "text": "VARCHAR",
        "integer": "BIGINT",
        "float": "DOUBLE",
        "boolean": "BOOLEAN",
        "date": "DATE",
        "time": "TIME",
        "timestamp": "TIMESTAMP",
        "instant": "TIMESTAMP WITH TIME ZONE",
        "json": "JSON",
        "uuid": "UUID",
        "binary": "BLOB",
    }

    def decimal_type(self, precision: int, scale: int) -> str:
        return f"DECIMAL({precision},{scale})"

    def _escaped_text(self, text: str) -> str:
        return f"decode({self.binary_literal(text.encode().hex())})"

    def binary_literal(self, hex_digits: str) -> str:
        return f"unhex('{hex_digits}')"


SYNTAX = DuckDBSyntax()


def connect(path: Path | str = ":memory:", **options: Any) -> "DuckDBPyConnection":
    """Takes the options of `duckdb.connect`. The connection's time zone is UTC."""
    import duckdb

    connection = duckdb.connect(path, **options)
    connection.execute("set TimeZone = 'UTC'")
    return connection
