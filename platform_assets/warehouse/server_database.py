"""A database on a server: its connections, and errors that carry no password."""

import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from platform_assets.core.errors import CouldNotRun, Dropped, MissingExtra
from platform_assets.warehouse.server import Purpose, ServerSession
from platform_assets.warehouse.session import Session


class ServerWarehouse:
    def __init__(self, url: sa.URL, dialect: type[ServerSession], batch_size: int) -> None:
        self._url, self._dialect, self._batch_size = url, dialect, batch_size
        self._threads = threading.Lock()  # Our own writers wait here, and not on a connection each.
        self._idle: list[Any] = []  # The last writer's connection: opening one costs more than loading a small file.
        try:
            self._driver = dialect.driver_for(url)
        except ImportError:
            raise MissingExtra("DATABASE_URL", dialect.extra) from None

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._threads, self._session("write") as session:
            yield session

    def reading(self, stages: bool = False) -> AbstractContextManager[Session]:
        return self._session("stage" if stages else "read")

    def release(self) -> None:
        if connection := self._take_idle():
            with suppress(self._driver.error):
                connection.close()

    def _take_idle(self) -> Any:
        """With no lock, since `release` must not wait for a writer that a silent server holds."""
        with suppress(IndexError):
            return self._idle.pop()

    @contextmanager
    def _session(self, purpose: Purpose) -> Iterator[Session]:
        errors = self._driver.error
        try:
            connection, kept = (purpose == "write" and self._take_idle()) or self._driver.connect(), False
            try:
                session = self._dialect(self._driver, connection, self._batch_size, purpose)
                session.begin()
                yield session
                if purpose == "write":
                    connection.commit()
                    kept = self._dialect.reusable
            finally:
                if kept:
                    self._idle.append(connection)
                else:
                    with suppress(errors):
                        connection.close()  # The server rolls back what is open, and frees the writer's lock.
        except errors as error:
            cause = str(error).partition("\n")[0].strip().rstrip(".")  # The lines after the first may quote rows.
            query = {name.lower(): values for name, values in self._url.normalized_query.items()}
            for secret in filter(None, [self._url.password, *query.get("password", ()), *query.get("pwd", ())]):
                cause = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "***", cause)
            place = (
                f"{self._url.host or 'localhost'}{f':{self._url.port}' if self._url.port else ''}/{self._url.database}"
            )
            if self._dialect.is_transient(error):
                raise Dropped(
                    f"The warehouse {place} is busy or not answering: {cause}. Check it, and DATABASE_URL."
                ) from None
            raise CouldNotRun(f"The warehouse {place} refused: {cause}.") from None
