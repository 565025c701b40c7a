"""The DuckDB in which a table's checks run. One table at a time holds its memory, and what does not fit goes to a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from platform_assets.migration.snapshot.table_snapshot import Snapshot
from platform_assets.migration.snapshot.transformations.evaluator import isolated_duckdb

# DuckDB needs about this much for each of its threads.
_MB_PER_THREAD = 80
# Up to here, starting DuckDB would cost more than the checks.
_SHARED_UP_TO_ROWS = 20_000


class Workspace:
    def __init__(self, scratch: Path, memory_mb: int) -> None:
        self._scratch, self._memory_mb = scratch, memory_mb
        self._shared: duckdb.DuckDBPyConnection | None = None

    @contextmanager
    def database(self, snapshot: Snapshot, may_share: bool) -> Iterator[duckdb.DuckDBPyConnection]:
        """An empty one. Small tables take turns in the same, each in a schema that is dropped after it."""
        is_small = snapshot.hashes_agree or max(snapshot.rows.values(), default=0) <= _SHARED_UP_TO_ROWS
        if not (may_share and is_small):
            self.close()
            threads = max(1, min(os.cpu_count() or 1, self._memory_mb // _MB_PER_THREAD))
            with self._connect(snapshot.folder / "work.duckdb", threads=threads) as database:
                yield database
            return
        if not self._shared:
            self._shared = self._connect(":memory:", threads=1, temp_directory=str(self._scratch / "spill"))
        self._shared.execute("create schema work; use work")
        yield self._shared
        try:
            self._shared.execute("use main; drop schema work cascade")
        except duckdb.Error:  # Some errors of a check leave it unusable.
            self.close()

    def close(self) -> None:
        if self._shared:
            self._shared.close()
        self._shared = None

    def _connect(self, path: Path | str, **settings: object) -> duckdb.DuckDBPyConnection:
        database = isolated_duckdb(
            path,
            memory_limit=f"{self._memory_mb}MB",
            preserve_insertion_order=False,
            allocator_flush_threshold="8MB",
            allocator_bulk_deallocation_flush_threshold="16MB",
            **settings,
        )
        # Otherwise a filter or a join gathers 2,048 rows before it passes any on, however wide they are.
        database.execute("set enable_caching_operators = false")
        return database
