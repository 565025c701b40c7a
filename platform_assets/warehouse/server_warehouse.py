"""A warehouse on a database server. It manages connections, and keeps passwords out of error messages."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from platform_assets.core.errors import ConfigError, CouldNotRun, Dropped, MissingExtra
from platform_assets.core.redaction import redacted
from platform_assets.warehouse.server_session import Purpose, ServerSession, label_of
from platform_assets.warehouse.session import Session

_PASSWORD_OPTIONS = ("password", "passwd", "pwd")


class ServerWarehouse:
    def __init__(
        self, url: sa.URL, dialect: type[ServerSession], batch_size: int, variable: str = "DATABASE_URL"
    ) -> None:
        self._url, self._dialect, self._batch_size, self._variable = url, dialect, batch_size, variable
        self._threads = threading.Lock()  # This process's writers queue here, so that each does not hold a connection.
        self._idle: list[Any] = []  # The last writer's connection. Opening one costs more than loading a small file.
        with self._url_errors():
            self._driver = dialect.driver_for(url)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._threads, self._session("write") as session:
            yield session

    def reading(self, stages: bool = False) -> AbstractContextManager[Session]:
        return self._session("stage" if stages else "read")

    def release(self) -> None:
        connection = self._take_idle()
        if connection:
            with suppress(self._driver.error):
                connection.close()

    def _take_idle(self) -> Any:
        """Takes no lock, because `release` must not wait for a writer that is stuck on an unresponsive server."""
        with suppress(IndexError):
            return self._idle.pop()

    def _connect(self) -> Any:
        with self._url_errors():
            return self._driver.connect()

    @contextmanager
    def _url_errors(self) -> Iterator[None]:
        """A driver that cannot use a part of the URL raises none of its own errors, and may quote that part."""
        try:
            yield
        except ImportError:
            raise MissingExtra(self._variable, self._dialect.extra) from None
        except (TypeError, ValueError, sa.exc.ArgumentError) as error:
            cause = "it cannot encode a character" if isinstance(error, UnicodeError) else self._cause(error)
            raise ConfigError(f"The driver cannot use {self._variable}: {cause}. Correct it.") from None

    def _cause(self, error: Exception) -> str:
        options = self._url.normalized_query.items()
        passwords = [each for name, given in options if name.lower().endswith(_PASSWORD_OPTIONS) for each in given]
        message = redacted(str(error), [self._url.password, *passwords])
        return message.partition("\n")[0].strip().rstrip(".")  # The lines after the first may quote rows.

    @contextmanager
    def _session(self, purpose: Purpose) -> Iterator[Session]:
        errors = self._driver.error
        try:
            idle = self._take_idle() if purpose == "write" else None
            connection = idle or self._connect()
            reuse = False
            try:
                session = self._dialect(self._driver, connection, self._batch_size, purpose)
                session.begin()
                yield session
                if purpose == "write":
                    connection.commit()
                    reuse = self._dialect.reusable
            finally:
                if reuse:
                    self._idle.append(connection)
                else:
                    with suppress(errors):
                        connection.close()  # The server rolls back what is open, and frees the writer's lock.
        except errors as error:
            cause, label = self._cause(error), label_of(self._url)
            if self._dialect.is_transient(error):
                raise Dropped(
                    f"The {label} is busy or not answering: {cause}. Check it, and {self._variable}."
                ) from None
            raise CouldNotRun(f"The {label} refused: {cause}.") from None
