"""What is particular to mssql-python: its connection string, its bulk copy and its errors."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.warehouse.server_session import CONNECT_SECONDS, Driver

if TYPE_CHECKING:
    import pyarrow as pa

# Its errors have neither SQLSTATE nor the server's number, only words.
_TRANSIENT = re.compile(
    r"unable to establish connection|communication link failure|connection (not open|failure|reset|refused|closed)"
    r"|timeout expired|timed out|broken pipe|serialization failure|statement completion unknown"
    r"|lock request time out|is not currently available|shutdown is in progress|timeout while connecting"
    # Azure SQL, as it fails over (40197) or throttles (40501, 10928, 10929, 10936).
    r"|error processing your request|is currently (too )?busy|limit for the (database|elastic pool) is \d+ and has been",
    re.I,
)
_OF_A_VALUE = re.compile(r"conversion failed|error converting|arithmetic overflow|invalid length parameter", re.I)


def connection_string(url: sa.URL) -> str:
    parts = {
        "server": f"{url.host or 'localhost'}{f',{url.port}' if url.port else ''}",
        "database": url.database,
        "uid": url.username,
        "pwd": url.password,
        "connectretrycount": "0",  # A connection that came back unnoticed would have lost its lock and its stages.
    }
    parts |= {name.lower(): values[-1] for name, values in url.normalized_query.items()}
    for own in ("driver", "app"):  # mssql-python sets these, and refuses a string that has them.
        parts.pop(own, None)
    return ";".join(f"{name}={{{value.replace('}', '}}')}}}" for name, value in parts.items() if value)


def driver_for(url: sa.URL) -> Driver:
    import mssql_python

    mssql_python.pooling(enabled=False)  # In a pool, a closed connection would keep its lock and its stages.

    def connect() -> Any:
        try:
            return mssql_python.connect(connection_string(url), timeout=CONNECT_SECONDS)
        except (mssql_python.ConnectionStringParseError, ValueError):
            raise ConfigError(
                f"mssql-python does not take one of the options in DATABASE_URL: {', '.join(url.query)}. "
                "Keep to those that it knows, such as Encrypt, TrustServerCertificate and Authentication."
            ) from None

    return Driver(connect, mssql_python.Error)


def bulk_copy(connection: Any, name: str, batches: Iterator["pa.RecordBatch"], batch_size: int) -> None:
    """Runs on a connection of its own, so it sees no uncommitted table and no #table, and commits by itself."""
    import mssql_python

    sent = 0

    def counted(batch: "pa.RecordBatch") -> "pa.RecordBatch":
        nonlocal sent
        sent += len(batch)
        return batch

    if (first := next(batches, None)) is None:
        return
    with connection.cursor() as cursor:
        try:
            rows = map(counted, chain([first], batches))
            done = cursor.bulkcopy_arrow(name, rows, batch_size=batch_size, timeout=0, table_lock=True, keep_nulls=True)
        except (RuntimeError, ValueError, OverflowError) as error:  # It raises none of the DB-API's errors.
            raise mssql_python.OperationalError("Bulk copy failed", str(error)) from None
    if done["rows_copied"] != sent:
        raise CouldNotRun(f"The warehouse took {done['rows_copied']:,} of {sent:,} rows, so nothing was loaded.")


def is_transient(error: Exception) -> bool:
    return bool(_TRANSIENT.search(str(error))) and not is_of_a_value(error)  # That kind quotes the value.


def is_of_a_value(error: Exception) -> bool:
    import mssql_python

    return isinstance(error, mssql_python.DataError) or bool(_OF_A_VALUE.search(str(error)))
