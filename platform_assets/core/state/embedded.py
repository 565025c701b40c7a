"""The state store in a SQLite file."""

import json
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from platform_assets.core.errors import CouldNotRun, NewerFormat
from platform_assets.core.queries import query
from platform_assets.core.state.store import FORMAT


class EmbeddedState:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._threads = path, threading.Lock()
        with self._exclusive():
            self._connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self.close = weakref.finalize(self, self._connection.close)
        self._run("pragma synchronous = full")
        has_table = self._run("select 1 from sqlite_master where name = 'facts'")
        stored_format = self.read("format") if has_table else {}
        if stored_format and stored_format["state"]["version"] > FORMAT:
            raise NewerFormat(path, stored_format["state"]["version"], FORMAT)
        if not stored_format or self._run("pragma journal_mode") != [("wal",)]:
            self._set_up()

    def _set_up(self) -> None:
        # SQLite does not wait for another process that is changing the journal mode too.
        with FileLock(self._path.parent / ".work" / "state.lock"):
            self._run("pragma journal_mode = wal")  # A write then costs one sync.
            self._run(query("state/facts"))
            self._run(query("state/record_format"), json.dumps({"version": FORMAT}))

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        try:
            with self._threads:
                yield
        except sqlite3.Error as error:
            # It may hold the only intent record of an interrupted load, so a full disk is no reason to delete it.
            if isinstance(error, sqlite3.OperationalError):
                advice = "Check whether its disk is full, and who may write there"
            else:
                advice = "If it is damaged, delete it"
            raise CouldNotRun(f"{self._path} cannot be used: {error}. {advice}.") from None

    def _run(self, sql: str, *parameters: str) -> list[Any]:
        with self._exclusive():
            return self._connection.execute(sql, parameters).fetchall()

    def read(self, topic: str) -> dict[str, Any]:
        rows = self._run("select key, value from facts where topic = ? order by key", topic)
        values = json.loads(f"[{','.join(value for _, value in rows)}]")  # One call is twice as fast as thousands.
        return {key: value for (key, _), value in zip(rows, values, strict=True)}

    def write(self, topic: str, key: str, value: dict[str, Any] | None) -> None:
        if value is None:
            self._run("delete from facts where topic = ? and key = ?", topic, key)
        else:
            self._run("replace into facts (topic, key, value) values (?, ?, ?)", topic, key, json.dumps(value))

    def rows(self) -> list[tuple[str, str, str]]:
        """Returns every topic, key and value as it is stored."""
        return self._run("select topic, key, value from facts")
