"""The state store in PostgreSQL. A distributed lock is an advisory lock there, which ends with its connection."""

import hashlib
import json
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

import psycopg

from platform_assets.core.connections.postgresql import Connection
from platform_assets.core.queries import query
from platform_assets.core.state import fence
from platform_assets.core.state.server import Server

TABLE = "platform_assets_state"


class _HeldLock(NamedTuple):
    store_id: str
    name: str
    connection: Connection


# The lock that this thread took last.
_latest_lock: ContextVar[_HeldLock | None] = ContextVar("latest_lock", default=None)


class SharedState:
    def __init__(self, server: Server, connection: Connection, store_id: str) -> None:
        self._server, self._id, self._threads = server, store_id, threading.Lock()
        self._use_connection(connection)

    def _use_connection(self, connection: Connection) -> None:
        self._connection = connection
        weakref.finalize(self, connection.close)

    def _run(self, sql: str, *parameters: object) -> psycopg.Cursor[Any]:
        """Only for statements that can be repeated, since it retries if the connection broke while it was idle."""
        with self._threads, self._server.translate_errors():
            with suppress(psycopg.OperationalError):
                return self._connection.execute(sql, parameters)
            self._use_connection(self._server.connect())
            return self._connection.execute(sql, parameters)

    def read(self, topic: str) -> dict[str, Any]:
        rows = self._run(f"select key, value from {TABLE} where topic = %s order by key", topic)
        return {key: json.loads(value) for key, value in rows}

    def write(self, topic: str, key: str, value: dict[str, Any] | None) -> None:
        sql, parameters = f"delete from {TABLE} where topic = %s and key = %s", [topic, key]
        if value is not None:
            sql, parameters = query("state/set_shared_fact"), [topic, key, json.dumps(value)]
        fence.confirm_locks()
        held = _latest_lock.get()
        if not held or held.store_id != self._id:
            self._run(sql, *parameters)
            return
        # On the lock's own connection, the write cannot outlast the lock.
        with self._server.translate_errors():
            try:
                held.connection.execute(sql, parameters)
            except psycopg.OperationalError:
                if held.connection.broken:
                    raise fence.LockLost(held.name) from None
                raise

    def _key(self, name: str) -> int:
        """The key includes the store's id, because locks are per database and each schema can hold a store."""
        return int.from_bytes(hashlib.sha256(f"{self._id} {name}".encode()).digest()[:8]) >> 1

    def is_locked(self, name: str) -> bool:
        return bool(self._run(query("state/lock_holders"), self._key(name)).fetchall())

    @contextmanager
    def lock(self, name: str, before_waiting: Callable[[], None]) -> Iterator[None]:
        key = self._key(name)

        def is_held() -> bool:
            with suppress(psycopg.Error):
                return (True,) in connection.execute(query("state/lock_holders"), [key]).fetchall()
            return False

        with closing(self._server.connect()) as connection:
            with self._server.translate_errors():
                if connection.execute("select pg_try_advisory_lock(%s)", [key]).fetchone() != (True,):
                    before_waiting()
                    connection.execute("select pg_advisory_lock(%s)", [key])
            earlier = _latest_lock.set(_HeldLock(self._id, name, connection))
            try:
                with fence.holding(name, is_held):
                    yield
            finally:
                _latest_lock.reset(earlier)
                with suppress(psycopg.Error):  # Closing the connection frees the lock too, but not at once.
                    connection.execute("select pg_advisory_unlock_all()")
