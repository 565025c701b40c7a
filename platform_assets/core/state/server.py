"""Connections to the PostgreSQL that holds the state, and errors that carry no password."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from platform_assets.core.connections.postgresql import Connection, connect, is_unavailable
from platform_assets.core.errors import ConfigError, CouldNotRun, Dropped
from platform_assets.core.queries import query
from platform_assets.core.state.store import VARIABLE

_DEFAULTS = {
    "application_name": "platform-assets",
    # We give up on a silent server after 30 s, well before it gives up on us and frees our locks: see session.sql.
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


class Server:
    def __init__(self, url: str) -> None:
        plain, matched = re.subn(r"^postgres(ql)?(\+\w+)?://", "postgresql://", url)
        try:
            given = conninfo_to_dict(plain) if matched else {}
        except (psycopg.Error, ValueError):
            given = {}
        port = f":{given['port']}" if "port" in given else ""
        self.place = f"{given.get('host', 'localhost')}{port}/{given.get('dbname')}"
        # With a bare @ or / in the password, part of it would be taken for the host and shown in errors.
        if "dbname" not in given or "@" in self.place:
            raise ConfigError(
                f"{VARIABLE} is not like postgresql://user:password@host:5432/database. "
                "In a password, write @ as %40 and / as %2F."
            )
        self._options: dict[str, Any] = {**_DEFAULTS, **given}

    def connect(self) -> Connection:
        with self.translate_errors():
            connection = self._open()
            try:
                self._refuse_transaction_pooling(connection)
                connection.execute(query("state/session"))
            except BaseException:
                connection.close()
                raise
            return connection

    def _open(self) -> Connection:
        return connect(f"the state store {self.place}", **self._options, autocommit=True)

    def _refuse_transaction_pooling(self, connection: Connection) -> None:
        """Such a pooler would hand a connection that holds a lock to another run, which would then hold it too."""
        process = _server_process(connection)
        if process == connection.info.backend_pid:  # A pooler makes up the id that it gives at sign-in.
            return
        # While a second client is in a transaction, the pooler has either lent it our process or gives us another.
        with closing(self._open()) as second, second.transaction():
            is_shared = _server_process(second) == process or _server_process(connection) != process
        if is_shared:
            raise ConfigError(
                f"The state store {self.place} is behind a pooler in transaction mode, which cannot hold its locks. "
                f"In {VARIABLE}, name the server itself or a pool in session mode."
            )

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = str(error).partition("\n")[0].strip().rstrip(".")
            if password := self._options.get("password"):
                cause = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", cause)
            if is_unavailable(error) or (error.sqlstate and isinstance(error, psycopg.OperationalError)):
                raise Dropped(
                    f"The state store {self.place} is busy or not answering: {cause}. Check it, and {VARIABLE}."
                ) from None
            raise CouldNotRun(f"The state store {self.place} refused: {cause}. Check {VARIABLE}.") from None


def _server_process(connection: Connection) -> int:
    return int(connection.execute("select pg_backend_pid()").fetchall()[0][0])
