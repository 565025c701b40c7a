"""Connections to the PostgreSQL that holds the state, and errors that carry no password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from platform_assets.core.errors import ConfigError, CouldNotRun, Dropped
from platform_assets.core.queries import query
from platform_assets.core.state.store import VARIABLE

Connection = psycopg.Connection[Any]

_DEFAULTS = {
    "application_name": "platform-assets",
    "connect_timeout": 15,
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
        self._options: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}

    def connect(self) -> Connection:
        with self.translate_errors():
            connection = psycopg.connect(**self._options, autocommit=True)
            connection.execute(query("state/session"))
            return connection

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = str(error).partition("\n")[0].strip().rstrip(".")
            if password := self._options.get("password"):
                cause = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", cause)
            refused = "FATAL" in cause and not re.search("database system is|too many|slots", cause)
            if isinstance(error, psycopg.OperationalError) and not refused:
                raise Dropped(
                    f"The state store {self.place} is busy or not answering: {cause}. Check it, and {VARIABLE}."
                ) from None
            raise CouldNotRun(f"The state store {self.place} refused: {cause}. Check {VARIABLE}.") from None
