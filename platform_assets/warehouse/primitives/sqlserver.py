"""SQL Server's quoting, literals, type names and connection."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from platform_assets.core.queries import literal
from platform_assets.warehouse.primitives import CONNECT_SECONDS
from platform_assets.warehouse.primitives.syntax import Syntax

if TYPE_CHECKING:
    import sqlalchemy as sa

# This collation compares by code point. Like every other, it ignores trailing spaces.
EXACT_COLLATION = "Latin1_General_100_BIN2"


class SQLServerSyntax(Syntax):
    types: ClassVar[Mapping[str, str]] = {
        "text": "nvarchar(max)",
        "integer": "bigint",
        "float": "float",
        "boolean": "bit",
        "date": "date",
        "time": "time(6)",
        "timestamp": "datetime2(6)",
        "instant": "datetimeoffset(6)",
        "json": "nvarchar(max)",
        "uuid": "uniqueidentifier",
        "binary": "varbinary(max)",
    }

    def quote(self, name: str) -> str:
        return "[" + name.replace("]", "]]") + "]"

    def limit(self, rows: int) -> str:
        return f"offset 0 rows fetch next {rows} rows only"

    def _quoted_text(self, text: str) -> str:
        return f"N{literal(text)}"

    def _escaped_text(self, text: str) -> str:
        return f"cast({self.binary_literal(text.encode('utf-16-le').hex())} as nvarchar(max))"

    def boolean_literal(self, value: bool) -> str:
        return "1" if value else "0"

    def binary_literal(self, hex_digits: str) -> str:
        return f"0x{hex_digits}"


SYNTAX = SQLServerSyntax()


def connection_string(url: "sa.URL") -> str:
    host = url.host or "localhost"
    parts = {
        "server": f"{host},{url.port}" if url.port else host,
        "database": url.database,
        "uid": url.username,
        "pwd": url.password,
        "connectretrycount": "0",  # A connection that reconnected silently would have lost its lock and its stages.
    }
    parts |= {name.lower(): values[-1] for name, values in url.normalized_query.items()}
    for reserved in ("driver", "app"):  # mssql-python sets these, and refuses a string that has them.
        parts.pop(reserved, None)
    return ";".join(f"{name}={{{value.replace('}', '}}')}}}" for name, value in parts.items() if value)


def connect(keywords: str, **options: Any) -> Any:
    """Takes an ODBC connection string, and mssql-python's options."""
    import mssql_python

    mssql_python.pooling(enabled=False)  # In a pool, a closed connection would keep its locks and temporary tables.
    return mssql_python.connect(keywords, timeout=CONNECT_SECONDS, **options)
