"""Buffers a session's writes, and sends them as one script.

A transaction that stayed open between jobs could take no DDL, and after a crash would block its tables until the
session expired. A script commits or rolls back on the server, whatever becomes of the client.
"""

import re
from collections.abc import Sequence

from platform_assets.warehouse.dialects.bigquery.jobs import Jobs, Statement, rows_of
from platform_assets.warehouse.dialects.bigquery.lock import Lock
from platform_assets.warehouse.session import Row

_WRITE = re.compile(r"\s*(?:insert into|update|delete from|merge into)\s+`?(\w+)", re.I)
_BEGIN: Statement = ("begin transaction", ())


class Transaction:
    def __init__(self, jobs: Jobs, lock: Lock | None) -> None:
        """Without the lock, nothing is ever committed."""
        self._jobs, self._lock = jobs, lock
        self._writes: list[tuple[str, Statement]] = []

    def execute(self, sql: str, parameters: Sequence[object]) -> list[Row]:
        write = _WRITE.match(sql)
        if write:
            self._writes.append((write[1], (sql, parameters)))
            return []
        if self._lock:
            self._lock.renew()
        earlier = self._writes_visible_to(sql)
        if not earlier:
            return list(rows_of(self._jobs.run((sql, parameters))))
        # The query has to see the buffered writes, so they run with it in a transaction that is rolled back.
        script = self._jobs.run(_BEGIN, *earlier, (sql, parameters), ("rollback transaction", ()))
        return list(rows_of(self._jobs.select_in(script)))

    def _writes_visible_to(self, sql: str) -> list[Statement]:
        """The buffered writes that this query's result may depend on, in order."""
        words, seen = set(re.findall(r"\w+", sql)), list[Statement]()
        for table, statement in reversed(self._writes):
            if table in words:
                words.update(re.findall(r"\w+", statement[0]))
                seen.insert(0, statement)
        return seen

    def define(self, ddl: str) -> None:
        """DDL commits by itself, so the lease is checked first."""
        if self._lock:
            self._lock.renew(now=True)
        self._jobs.run((ddl, ()))

    def commit(self) -> bool:
        """Whether there was anything to commit, which also frees the lock."""
        if not (self._lock and self._writes):
            return False
        writes = [statement for _, statement in self._writes]
        self._jobs.run(_BEGIN, *self._lock.release_on_commit(), *writes, ("commit transaction", ()))
        return True
