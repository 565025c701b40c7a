"""What the SQL Server dialect needs from mssql-python: connections, bulk copy, and the meaning of its errors."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.warehouse.primitives import sqlserver
from platform_assets.warehouse.server_session import Driver

if TYPE_CHECKING:
    import pyarrow as pa

# The driver's errors carry neither a SQLSTATE nor the server's error number, so they are recognized by their text.
_TRANSIENT = re.compile(
    r"unable to establish connection|communication link failure|connection (not open|failure|reset|refused|closed)"
    r"|timeout expired|timed out|broken pipe|serialization failure|statement completion unknown"
    r"|lock request time out|is not currently available|shutdown is in progress|timeout while connecting"
    # Azure SQL, as it fails over (40197) or throttles (40501, 10928, 10929, 10936).
    r"|error processing your request|is currently (too )?busy|limit for the (database|elastic pool) is \d+ and has been",
    re.I,
)
_DATA_ERROR = re.compile(r"conversion failed|error converting|arithmetic overflow|invalid length parameter", re.I)


def driver_for(url: sa.URL) -> Driver:
    import mssql_python

    def connect() -> Any:
        try:
            return sqlserver.connect(sqlserver.connection_string(url))
        except (mssql_python.ConnectionStringParseError, ValueError):
            raise ConfigError(
                f"mssql-python does not take one of the options in DATABASE_URL: {', '.join(url.query)}. "
                "Use only those that it knows, such as Encrypt, TrustServerCertificate and Authentication."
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

    first = next(batches, None)
    if first is None:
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
    return bool(_TRANSIENT.search(str(error))) and not is_data_error(
        error
    )  # A data error quotes the value, which could match.


def is_data_error(error: Exception) -> bool:
    import mssql_python

    return isinstance(error, mssql_python.DataError) or bool(_DATA_ERROR.search(str(error)))
