"""The lake's folders, and the DuckDB connection on which `sql/` runs over them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.queries import literal, query, read_parquet
from platform_assets.core.settings import GmvSettings
from platform_assets.gmv.feeds import FEEDS
from platform_assets.storage.full_disk import DiskFull, is_full
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.locks import shared_turn

LOCK = "gmv"
# DuckDB spills to disk past this, so memory does not follow the size of the lake.
MEMORY_LIMIT = "600MB"
BRONZE_OPTIONS = "hive_partitioning = true, hive_types = {'_load_id': bigint}"


def feed_of(bronze_path: str) -> str:
    return bronze_path.split("/", 2)[1]


@dataclass(frozen=True)
class Lake:
    project: Project
    sql: duckdb.DuckDBPyConnection  # In memory. The lake itself is only files.
    files: LakeFiles

    def __post_init__(self) -> None:
        self.sql.execute(f"set TimeZone = 'UTC'; set memory_limit = '{MEMORY_LIMIT}'")
        self.sql.execute("set preserve_insertion_order = false; set enable_progress_bar = false")
        self.sql.execute("create schema shapes; use shapes")
        for feed in FEEDS:
            self.sql.execute(query(f"bronze/{feed}"))
        self.sql.execute("use main")

    @property
    def settings(self) -> GmvSettings:
        return self.project.settings.gmv

    @property
    def data(self) -> Path:
        return self.files.root

    @contextmanager
    def turn(self) -> Iterator[Path]:
        """No other run changes silver or gold meanwhile. It yields a scratch folder."""
        with shared_turn(self.project, LOCK) as scratch, plain_errors():
            if self.sql.execute("select current_setting('temp_directory')").fetchall() != [
                (str(scratch / "spill"),)
            ]:  # DuckDB refuses to be told again once it has used the folder.
                self.sql.execute(f"set temp_directory = {literal(scratch / 'spill')}")
            yield scratch

    def view(self, name: str, select: str) -> None:
        self.sql.execute(f"create or replace view {name} as {select}")

    def use_rules(self, events_loaded: int = 0, changes: Mapping[str, Any] | None = None) -> None:
        """Offers the settings to SQL, as the one row of `rules` and the rows of `subsidiaries`."""
        settings = self.settings.model_copy(update=changes)
        self.view(
            "rules",
            f"select {literal(settings.ordering)} as ordering, {settings.sequence_column is not None} as by_sequence, "
            f"{literal(settings.refunds)} as refunds, date '{settings.start_date}' as start_date, "
            f"{events_loaded} as events_loaded",
        )
        self.view("subsidiaries", f"select unnest([{', '.join(map(literal, settings.subsidiaries))}]) as subsidiary")

    def events(self, feed: str, bronze_paths: Sequence[str], every_column: bool = False) -> str:
        """A query for the feed's events in these bronze files."""
        if not (files := [self.data / path for path in bronze_paths if feed_of(path) == feed]):
            return f"select * from shapes.{feed}"
        self.files.need(path for path in bronze_paths if feed_of(path) == feed)
        # Matching columns by name opens every file up front, so it is kept for the one column that varies.
        by_name = feed == "purchase" and (every_column or self.settings.sequence_column is not None)
        stored = read_parquet(files, f"{BRONZE_OPTIONS}, union_by_name = {by_name}")
        columns = "*" if by_name else "columns(lambda name: name <> 'event_sequence')"
        return f"select * from shapes.{feed} union all by name select {columns} from {stored}"


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        cause = str(error).partition("\n\nLINE ")[0]
        if is_full(cause):
            raise DiskFull(cause) from error
        raise CouldNotRun(
            f"The lake could not be read or written. {cause}\nRestore a lost bronze file from a backup. "
            "`gmv rebuild` makes silver and history again."
        ) from error
