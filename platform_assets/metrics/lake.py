"""One metric's view of the lake: its folders, its lock, and the DuckDB connection that reads them."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.queries import literal
from platform_assets.metrics.naming import GMV, Naming
from platform_assets.storage.full_disk import DiskFull, is_full
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.locks import distributed_lock

# DuckDB spills to disk past this, so memory does not follow the size of the lake.
MEMORY_LIMIT = "600MB"
BRONZE_OPTIONS = "hive_partitioning = true, hive_types = {'_load_id': bigint}"
SESSION_SETTINGS = "set TimeZone = 'UTC'; set enable_progress_bar = false"


@dataclass(frozen=True)
class Lake:
    project: Project
    sql: duckdb.DuckDBPyConnection  # In memory. The lake itself is only files.
    files: LakeFiles
    naming: Naming = GMV

    def __post_init__(self) -> None:
        self.sql.execute(SESSION_SETTINGS)
        self.sql.execute(f"set memory_limit = '{MEMORY_LIMIT}'; set preserve_insertion_order = false")
        self._spill_to(self.project.work / f"spill-{uuid.uuid4().hex}")

    @property
    def data(self) -> Path:
        return self.files.root

    def name(self, path: str) -> str:
        """The name in the lake of one of the metric's own files or folders, such as `gold_history/`."""
        return self.naming.folder + path

    @contextmanager
    def lock(self) -> Iterator[Path]:
        """No other run changes the metric's silver or gold meanwhile. It yields a scratch folder."""
        with distributed_lock(self.project, self.naming.lock) as scratch, self.plain_errors():
            self._spill_to(scratch / "spill")  # What a killed run leaves there is cleared by the next.
            yield scratch

    def _spill_to(self, folder: Path) -> None:
        with suppress(duckdb.NotImplementedException):  # DuckDB keeps to a folder once it has used it.
            self.sql.execute(f"set temp_directory = {literal(folder)}")

    def view(self, name: str, select: str) -> None:
        self.sql.execute(f"create or replace view {name} as {select}")

    def rows(self, select: str) -> list[dict[str, Any]]:
        result = self.sql.execute(select)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            cause = str(error).partition("\n\nLINE ")[0]
            if is_full(cause):
                raise DiskFull(cause) from error
            raise CouldNotRun(
                f"The lake could not be read or written. {cause}\nRestore a lost bronze file from a backup. "
                f"`{self.naming.command('rebuild')}` makes silver and history again."
            ) from error
