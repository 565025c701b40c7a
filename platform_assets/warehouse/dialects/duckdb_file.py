"""The embedded warehouse's file, which only one process at a time may open for writing."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

from platform_assets.core.errors import CouldNotRun, Unavailable
from platform_assets.storage.atomic import replacing
from platform_assets.warehouse.dialects.duckdb import Catalog, DuckDBSession
from platform_assets.warehouse.dialects.duckdb_wide_rows import MEMORY_LIMIT_MB
from platform_assets.warehouse.primitives.duckdb import connect
from platform_assets.warehouse.session import Session

log = logging.getLogger(__name__)

MEMORY_LIMIT = f"{MEMORY_LIMIT_MB}MB"
# Opening and closing the file costs more than loading a small file, so a writer keeps it open,
# and checks this often whether another of our runs is waiting.
KEEP_SECONDS = 1


class DuckDBWarehouse:
    def __init__(self, path: Path, wait_seconds: float, wait_for_runs: bool = True) -> None:
        """`wait_seconds` bounds the wait for other programs. Without `wait_for_runs`, it covers our own runs too."""
        self._path, self._wait_seconds, self._wait_for_runs = path, wait_seconds, wait_for_runs
        self._threads = threading.RLock()
        self._processes = FileLock(path.parent / ".work" / "warehouse.lock", thread_local=False)
        self._queue_lock = path.parent / ".work" / "warehouse.door.lock"
        self._catalog: Catalog = {}  # No one else can change a table while the file is open here.
        self._writer: duckdb.DuckDBPyConnection | None = None
        self._checked_at = 0.0

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._threads:
            connection = self._writer or self._open_to_write()
            try:
                connection.begin()
                session = DuckDBSession(connection, in_transaction=True, catalog=self._catalog)
                yield session
                connection.commit()
            except BaseException as error:
                self.release()
                if isinstance(error, duckdb.Error):
                    raise CouldNotRun(f"The warehouse {self._path} could not take the change: {error}") from error
                raise
            if session.wide_vector_mb:
                self.release()
            elif time.monotonic() - self._checked_at > KEEP_SECONDS:
                self._checked_at = time.monotonic()
                if self._has_waiter():
                    self.release()

    @contextmanager
    def reading(self, stages: bool = False) -> Iterator[Session]:
        with self._threads:
            if self._writer:
                yield DuckDBSession(self._writer, catalog=self._catalog)
                return
            with self._open_to_read() as connection:
                try:
                    yield DuckDBSession(connection)
                except duckdb.Error as error:
                    raise CouldNotRun(f"The warehouse {self._path} could not be read: {error}") from error

    def release(self) -> None:
        with self._threads:
            if self._writer:
                connection, self._writer, self._catalog = self._writer, None, {}
                try:
                    connection.close()
                finally:
                    self._processes.release()

    def _has_waiter(self) -> bool:
        try:
            with FileLock(self._queue_lock, blocking=False):
                return False
        except Timeout:
            return True

    def _lock_file(self) -> None:
        """The next process in line holds the queue lock, so a writer that releases the file cannot retake it first."""
        limit = -1 if self._wait_for_runs else self._wait_seconds
        try:
            with FileLock(self._queue_lock, timeout=limit):
                try:
                    self._processes.acquire(timeout=2 * KEEP_SECONDS if self._wait_for_runs else limit)
                except Timeout:
                    if not self._wait_for_runs:
                        raise
                    log.info("Waiting for another run to finish writing to the warehouse.")
                    self._processes.acquire()
        except Timeout:
            raise Unavailable("A run is writing to the warehouse.") from None

    def _open_to_read(self) -> duckdb.DuckDBPyConnection:
        if not self._path.exists():
            return connect()
        self._lock_file()
        try:
            return self._connect(read_only=True)
        finally:
            self._processes.release()

    def _open_to_write(self) -> duckdb.DuckDBPyConnection:
        self._lock_file()
        try:
            if not self._path.exists():
                self._create()
            self._writer = self._connect(read_only=False)
        except BaseException:
            self._processes.release()
            raise
        self._writer.execute(f"set memory_limit = '{MEMORY_LIMIT}'; set preserve_insertion_order = false")
        self._checked_at = time.monotonic()
        return self._writer

    def _create(self) -> None:
        """Creates the file atomically. DuckDB would create it in place, and cannot open one with a truncated header."""
        try:
            with replacing(self._path) as temp_file:
                temp_file.unlink(missing_ok=True)
                duckdb.connect(temp_file).close()
        except duckdb.Error as error:
            raise CouldNotRun(f"The warehouse {self._path} cannot be created: {error}") from None

    def _connect(self, read_only: bool) -> duckdb.DuckDBPyConnection:
        def attempt() -> duckdb.DuckDBPyConnection:
            try:
                return connect(self._path, read_only=read_only)
            except duckdb.Error as error:
                if "lock" not in str(error) and not isinstance(error, duckdb.ConnectionException):
                    raise CouldNotRun(f"The warehouse {self._path} cannot be opened: {error}") from None
                holder = re.search(r"held in (.*?\(PID \d+\))", str(error))
                raise Unavailable(
                    f"{self._path} is open in {holder[1] if holder else 'another connection'}, and was still after "
                    f"{self._wait_seconds:g} s. Close that connection or let it finish, then try again."
                ) from None

        return Retrying(
            retry=retry_if_exception_type(Unavailable),
            stop=stop_after_delay(self._wait_seconds),
            wait=wait_exponential(multiplier=0.02, max=0.1),
            reraise=True,
        )(attempt)
