"""The state store in PostgreSQL. A turn is an advisory lock there, which ends with its connection."""

import hashlib
import json
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import psycopg

from platform_assets.core.queries import query
from platform_assets.core.state import fence
from platform_assets.core.state.server import Connection, Server

TABLE = "platform_assets_state"

# The store, name and connection of the turn that this thread took last.
_turn: ContextVar[tuple[str, str, Connection] | None] = ContextVar("turn", default=None)


class SharedState:
    def __init__(self, server: Server, connection: Connection, store_id: str) -> None:
        self._server, self._id, self._threads = server, store_id, threading.Lock()
        self._keep(connection)

    def _keep(self, connection: Connection) -> None:
        self._connection = connection
        weakref.finalize(self, connection.close)

    def _run(self, sql: str, *parameters: object) -> psycopg.Cursor[Any]:
        """Only for statements that can be repeated: a kept connection may have broken while it was idle."""
        with self._threads, self._server.plain_errors():
            with suppress(psycopg.OperationalError):
                return self._connection.execute(sql, parameters)
            self._keep(self._server.connect())
            return self._connection.execute(sql, parameters)

    def read(self, topic: str) -> dict[str, Any]:
        rows = self._run(f"select key, value from {TABLE} where topic = %s order by key", topic)
        return {key: json.loads(value) for key, value in rows}

    def write(self, topic: str, key: str, value: dict[str, Any] | None) -> None:
        sql, parameters = f"delete from {TABLE} where topic = %s and key = %s", [topic, key]
        if value is not None:
            sql, parameters = query("state/set_shared_fact"), [topic, key, json.dumps(value)]
        fence.confirm_locks()
        if not (turn := _turn.get()) or turn[0] != self._id:
            self._run(sql, *parameters)
            return
        # On the lock's own connection, the write cannot outlast the lock.
        with self._server.plain_errors():
            try:
                turn[2].execute(sql, parameters)
            except psycopg.OperationalError:
                if turn[2].broken:
                    raise fence.LockLost(turn[1]) from None
                raise

    def _key(self, name: str) -> int:
        """Locks belong to the database, which can hold a store in each of its schemas."""
        return int.from_bytes(hashlib.sha256(f"{self._id} {name}".encode()).digest()[:8]) >> 1

    def is_taken(self, name: str) -> bool:
        return bool(self._run(query("state/lock_holders"), self._key(name)).fetchall())

    @contextmanager
    def lock(self, name: str, before_waiting: Callable[[], None]) -> Iterator[None]:
        key = self._key(name)

        def is_held() -> bool:
            with suppress(psycopg.Error):
                return (True,) in connection.execute(query("state/lock_holders"), [key]).fetchall()
            return False

        with closing(self._server.connect()) as connection:
            with self._server.plain_errors():
                if connection.execute("select pg_try_advisory_lock(%s)", [key]).fetchone() != (True,):
                    before_waiting()
                    connection.execute("select pg_advisory_lock(%s)", [key])
            earlier = _turn.set((self._id, name, connection))
            try:
                with fence.holding(name, is_held):
                    yield
            finally:
                _turn.reset(earlier)
                with suppress(psycopg.Error):  # Closing frees it too, but only a moment later.
                    connection.execute("select pg_advisory_unlock_all()")
