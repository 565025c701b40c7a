"""A psycopg connection under a watchdog, and the meaning of PostgreSQL's errors at connect."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import psycopg

from platform_assets.core import connections
from platform_assets.core.connections.connecting import connect_with_retries
from platform_assets.core.connections.watchdog import RUNNING, Watchdog, cut
from platform_assets.core.wording import listed

# libpq gives an error at connect no SQLSTATE, so it is known by its text. The last two are PgBouncer's.
_BUSY = re.compile(
    r"too many (clients|connections)|remaining connection slots|the database system is"
    r"|no more connections allowed|server login has been failing"
)
_REFUSED = re.compile(r"FATAL|authentication failed|no password supplied")


class Connection(psycopg.Connection[Any]):
    watchdog: Watchdog

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Code that waits on the socket by itself does so inside this."""
        try:
            with self.watchdog.watching(self.pgconn.socket):
                yield
        except TimeoutError as error:
            raise psycopg.OperationalError(str(error)) from None

    def wait(self, *arguments: Any, **options: Any) -> Any:
        """All of psycopg's own waits pass through here."""
        with self.watching():
            return super().wait(*arguments, **options)


def connect(server: str, url: str = "", **options: Any) -> Connection:
    """Takes psycopg's options. `server` names it in the log, and must hold no secret."""
    defaults = {
        "connect_timeout": connections.CONNECT_SECONDS,
        # These end a connection that the network has lost, after a minute.
        "keepalives_idle": 30,
        "keepalives_interval": 10,
        "keepalives_count": 3,
    }
    # psycopg does not know Redshift's name for UTF-8. A prepared statement breaks when its table changes, and behind
    # a pooler it would outlive its client.
    options = {**defaults, **options, "client_encoding": "utf8", "prepare_threshold": None}
    try:
        connection = connect_with_retries(server, partial(Connection.connect, url, **options), _is_busy)
    except TimeoutError as error:
        raise psycopg.OperationalError(str(error)) from None
    connection.watchdog = Watchdog(server, partial(_probe, url, options, connection.info.backend_pid))
    return connection


def _is_busy(error: BaseException) -> bool:
    return isinstance(error, psycopg.OperationalError) and bool(_BUSY.search(str(error)))


def is_unavailable(error: Exception) -> bool:
    """Whether the server is down, unreachable or full, and has not refused the user or the statement."""
    if not isinstance(error, psycopg.Error):
        return False
    if error.sqlstate:  # Class 08 is a broken connection, and 57P a server going down.
        return error.sqlstate.startswith(("08", "57P", "53300"))
    return _is_busy(error) or (isinstance(error, psycopg.OperationalError) and not _REFUSED.search(str(error)))


def _probe(url: str, options: dict[str, Any], process: int) -> str:
    with closing(psycopg.connect(url, **{**options, "autocommit": True})) as second:
        # A pooler lets a client in even when it has no server connection left for its query.
        deadline = threading.Timer(connections.CONNECT_SECONDS, cut, [second.fileno()])
        deadline.daemon = True
        deadline.start()
        try:
            with suppress(psycopg.Error):  # Redshift lacks the function.
                ((blockers,),) = second.execute(f"select pg_blocking_pids({process})").fetchall()
                if blockers:
                    return f"the statement waits for a lock, behind server process {listed(list(map(str, blockers)))}"
        finally:
            deadline.cancel()
            deadline.join()
        return "it takes connections, but runs no query on a new one" if second.broken else RUNNING
