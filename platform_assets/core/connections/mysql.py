"""A PyMySQL connection under a watchdog. PyMySQL has no hook for that, so this overrides private attributes."""

import io
import socket
from contextlib import suppress
from functools import partial
from typing import Any

import pymysql

from platform_assets.core import connections
from platform_assets.core.connections.connecting import connect_with_retries
from platform_assets.core.connections.watchdog import RUNNING, Watchdog

# Too many connections to the server, or for this user (1203 and 1226), and a server that is shutting down.
BUSY = {1040, 1203, 1226, 1053}
_CANNOT_CONNECT = 2003
_BUFFER_BYTES = 2**16
# These end a connection that the network has lost, after a minute. Not every system has them all.
_KEEPALIVES = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


class _WatchedReader(io.RawIOBase):
    """It lies under the buffer, so the watchdog costs nothing for each row."""

    def __init__(self, stream: socket.socket, watchdog: Watchdog) -> None:
        self._stream, self._watchdog = stream, watchdog

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._watchdog.watching(self._stream.fileno()):
            return self._stream.recv_into(buffer)


class _Connection(pymysql.Connection):
    _watchdog: Watchdog | None = None
    _sock: socket.socket
    _rfile: io.BufferedReader

    def watch(self, watchdog: Watchdog, read_timeout: float | None) -> None:
        self._watchdog, self._read_timeout = watchdog, read_timeout
        self._rfile.close()
        self._rfile = io.BufferedReader(_WatchedReader(self._sock, watchdog), _BUFFER_BYTES)
        for name, value in _KEEPALIVES.items():
            with suppress(AttributeError, OSError):
                self._sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    def _write_bytes(self, data: bytes) -> None:
        write = super()._write_bytes  # type: ignore[misc]
        if not self._watchdog:
            write(data)
            return
        try:
            with self._watchdog.watching(self._sock.fileno()):
                write(data)
        except TimeoutError as error:
            raise pymysql.OperationalError(_CANNOT_CONNECT, str(error)) from None


def connect(server: str, password: str = "", read_timeout: float | None = None, **options: Any) -> Any:
    """Takes PyMySQL's options. `server` names it in the log, and must hold no secret."""
    options |= {
        "password": password.encode(),  # PyMySQL would encode it as Latin-1, and the server has it as UTF-8.
        "charset": "utf8mb4",
        "connect_timeout": connections.CONNECT_SECONDS,
        # `connect_timeout` does not cover signing in, and a frozen server's kernel still accepts the connection.
        "read_timeout": connections.CONNECT_SECONDS,
    }
    try:
        connection = connect_with_retries(server, partial(_Connection, **options), _is_busy)
    except TimeoutError as error:
        raise pymysql.OperationalError(_CANNOT_CONNECT, str(error)) from None
    thread_id = connection.thread_id()  # type: ignore[no-untyped-call]
    connection.watch(Watchdog(server, partial(_probe, options, thread_id)), read_timeout)
    return connection


def _is_busy(error: BaseException) -> bool:
    return isinstance(error, pymysql.Error) and bool(error.args) and error.args[0] in BUSY


def _probe(options: dict[str, Any], thread: int) -> str:
    with pymysql.connect(**options) as second, suppress(pymysql.Error), second.cursor() as cursor:
        if cursor.execute(f"select 1 from information_schema.processlist where id = {thread} and state like '%lock'"):
            return "the statement waits for a lock"
    return RUNNING
