"""SQL Server's quoting, literals, type names and connection."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from platform_assets.core.connections import CONNECT_SECONDS
from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import literal
from platform_assets.warehouse.primitives.syntax import Syntax

if TYPE_CHECKING:
    import sqlalchemy as sa

# This collation compares by code point. Like every other, it ignores trailing spaces.
EXACT_COLLATION = "Latin1_General_100_BIN2"

_KEYWORD = re.compile(
    r"""[;\s]*([^=;]+?)\s*=\s*(\{(?:[^}]|}})*}|"(?:[^"]|"")*"|'(?:[^']|'')*'|[^;]*?)\s*(?:;[;\s]*|\Z)"""
)
# ADO.NET's keywords, without their spaces, by the names that mssql-python accepts.
_SYNONYMS = {
    **dict.fromkeys(("datasource", "networkaddress"), "server"),
    **dict.fromkeys(("userid", "user"), "uid"),
    **dict.fromkeys(("integratedsecurity", "trustedconnection"), "trusted_connection"),
    **dict.fromkeys(("connectiontimeout", "connecttimeout", "logintimeout"), "timeout"),
    "initialcatalog": "database",
    "password": "pwd",
}
_SWITCHES = ("encrypt", "trustservercertificate", "trusted_connection", "multisubnetfailover")
# The driver sets these itself, or they are about a client's pool, which is off. Any other unknown keyword is an error.
_IGNORED = re.compile(
    r"driver|provider|app|applicationname|wsid|workstationid|persistsecurityinfo|pooling|(min|max)poolsize"
    r"|multipleactiveresultsets|marsconnection"
)
_MISSING_LIBRARIES = (
    "SQL Server's driver needs system libraries that are not installed. On Debian or Ubuntu, run "
    "`apt-get install libltdl7 libkrb5-3 libgssapi-krb5-2`; on Red Hat, `dnf install libtool-ltdl krb5-libs`; "
    "on macOS, `brew install openssl`."
)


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
    return _joined(parts)


def _joined(parts: Mapping[str, str | None]) -> str:
    return ";".join(f"{name}={{{value.replace('}', '}}')}}}" for name, value in parts.items() if value)


def _for_driver(keywords: str) -> tuple[str, int]:
    """An ODBC or ADO.NET string as mssql-python takes it, and the seconds to wait for signing in."""
    parts, at = {}, 0
    while at < len(keywords):
        found = _KEYWORD.match(keywords, at)
        if not found:
            raise ConfigError("Write a SQL Server connection string as name=value;name={value with a ; in it}.")
        at, value = found.end(), found[2]
        name = re.sub(r"[ _]", "", found[1].lower())
        if len(value) > 1 and value[0] + value[-1] in ("{}", '""', "''"):
            value = value[1:-1].replace(value[-1] * 2, value[-1])
        if not _IGNORED.fullmatch(name):
            parts[_SYNONYMS.get(name, name)] = value
    for name in parts.keys() & _SWITCHES:
        parts[name] = {"true": "yes", "sspi": "yes", "false": "no"}.get(parts[name].lower(), parts[name])
    if "authentication" in parts:  # ADO.NET writes "Active Directory Default".
        parts["authentication"] = parts["authentication"].replace(" ", "")
    timeout = parts.pop("timeout", str(CONNECT_SECONDS))
    if not timeout.isdecimal():
        raise ConfigError("Give the Connection Timeout of a SQL Server connection string in whole seconds.")
    return _joined(parts), int(timeout)


def connect(keywords: str, **options: Any) -> Any:
    """Takes an ODBC or ADO.NET connection string, and mssql-python's options."""
    import mssql_python

    mssql_python.pooling(enabled=False)  # In a pool, a closed connection would keep its locks and temporary tables.
    keywords, timeout = _for_driver(keywords)
    try:
        return mssql_python.connect(keywords, timeout=timeout, **options)
    except mssql_python.Error as error:
        if "Failed to load the driver" in str(error):
            raise ConfigError(_MISSING_LIBRARIES) from None
        raise
