"""Runs a write mode's SQL over bronze, to plan the change from one set of active loads to another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.queries import literal, read_parquet
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.replay import narrowing
from platform_assets.ingestion.load.replay.bronze import LINEAGE_LOAD, Bronze, equal, names
from platform_assets.ingestion.load.replay.row_rules import RowRules, schema_of
from platform_assets.ingestion.load.table.plan import Deletion, WritePlan
from platform_assets.ingestion.sources.hidden_columns import LINE, LINEAGE, LOAD_ID
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.dialects.duckdb_file import MEMORY_LIMIT
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session

_FILES = count()


def table_rows(bronze: Bronze, rows: str, extra: Sequence[str] = ()) -> str:
    """Selects a mode's rows as the table has them, followed by each one's load and line."""
    selected = names([*bronze.rules.names, *extra], "r.")
    origin = f"r.{LOAD_ID}, r.{LINE}"
    if not bronze.rules.lineage:
        return f"select {selected}, {origin} from ({rows}) r"
    loads = [
        f"({load.load_id}, {literal(load.source_filename)}, {literal(load.started_at or load.finished_at)})"
        for load in bronze.loads
    ]
    file, load_id, time = (column.name for column in LINEAGE)
    return f"""
        select {selected}, cast(l._file as varchar) as {file}, r.{LINEAGE_LOAD} as {load_id},
            cast(l._time as timestamp) as {time}, {origin}
        from ({rows}) r
        join (values {", ".join(loads) or "(0, null, null)"}) l (_id, _file, _time) on l._id = r.{LINEAGE_LOAD}"""


def is_all_in_bronze(rules: RowRules, log: Sequence[Load]) -> bool:
    """Returns False if the table has had rows from before its first load, or under another grain. `log` is its own."""
    applied = [load for load in log if load.status in ("loaded", "undone") and schema_of(load) == rules.schema]
    has_one_grain = all(rules.has_grain_of(load) for load in applied if load.status == "loaded")
    return has_one_grain and not any(load.rows_before for load in applied[:1])


def not_in_bronze(table: str, outcome: str) -> ConfigError:
    return ConfigError(
        f"Table {table} has had rows that bronze cannot give back: from before its first load, or under "
        f"another grain. {outcome}"
    )


@dataclass
class TableReplay:
    """Its plans name files in `scratch`, and can be applied after it is closed."""

    select: Callable[[Bronze], str]  # The write mode's `select`.
    rules: RowRules
    table_name: str
    session: Session
    lake: LakeFiles
    scratch: Path
    _connection: duckdb.DuckDBPyConnection | None = field(default=None, init=False)

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def bronze(self, loads: Sequence[Load], keys: Path | None = None) -> Bronze:
        if keys:
            loads = self.loads_with(keys, loads)
        else:
            self._ensure_local(loads)
        return Bronze(self.rules, loads, self.lake.root, self.session, read_parquet([keys]) if keys else None)

    def loads_with(self, keys: Path, loads: Sequence[Load]) -> Sequence[Load]:
        """Returns at least those of the loads that bear on these keys."""
        self._ensure_local(loads)
        return narrowing.loads_with_keys(self.lake.root, loads, keys)

    def _ensure_local(self, loads: Sequence[Load]) -> None:
        # A load that is being committed names its staged file, by an absolute path.
        self.lake.ensure_local(str(load.bronze_path) for load in loads if not Path(str(load.bronze_path)).is_absolute())

    def current(self, loads: Sequence[Load], keys: Path | None = None) -> str:
        bronze = self.bronze(loads, keys)
        return table_rows(bronze, self.select(bronze))

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        if self._connection is None:
            spill = str(self.scratch / "spill")
            self._connection = duckdb.connect(config={"memory_limit": MEMORY_LIMIT, "temp_directory": spill})
            self._connection.execute("set TimeZone = 'UTC'; set preserve_insertion_order = false")
        try:
            return self._connection.execute(sql).fetchall()
        except duckdb.Error as error:
            raise CouldNotRun(f"The bronze files of {self.table_name} could not be read: {error}") from error

    def count(self, select: str) -> int:
        return int(self.query(f"select count(*) from ({select})")[0][0])

    def write(self, select: str) -> Path:
        path = self.scratch / f"replay-{next(_FILES)}.parquet"
        self.query(f"copy ({select}) to {literal(path)} (format parquet, row_group_size 50000)")
        return path

    def key_table(self, key: Sequence[str]) -> Table:
        return Table(self.table_name, self.rules.columns, tuple(key), schema=self.rules.schema).keys

    def keys_of(self, loads: Sequence[Load]) -> Path:
        return self.write(f"select distinct {names(self.rules.grain)} from ({self.bronze(loads).rows()})")

    def plan_keys(self, loads: Sequence[Load], keys: Path, everything: bool = False) -> WritePlan:
        """Gives these keys the rows that the loads leave, or none. With `everything`, other keys get theirs too."""
        rows = self.write(self.current(loads, None if everything else keys))
        same_key = equal(self.rules.grain, "k", "r")
        gone = self.write(f"select k.* from {read_parquet([keys])} k anti join {read_parquet([rows])} r on {same_key}")
        return WritePlan(rows, Deletion(self.key_table(self.rules.grain), gone), sets_lineage=True)

    def plan_difference(self, before: Sequence[Load], after: Sequence[Load], scope: Sequence[str]) -> WritePlan:
        """For a table with no key, in which one of several equal rows cannot be deleted by itself.

        All rows that share their `scope` columns with one that goes are deleted, and those that stay are inserted again.
        """
        old, new = self.current(before), self.current(after)
        same_row = equal([LOAD_ID, LINE], "o", "n")
        added = f"select n.* from ({new}) n anti join ({old}) o on {same_row}"
        removed = (
            f"select distinct {names(scope, 'o.') or '1 as _all'} from ({old}) o anti join ({new}) n on {same_row}"
        )
        values = self.write(removed)
        if not self.count(f"from {read_parquet([values])}"):
            return WritePlan(self.write(added))
        in_scope = f"semi join {read_parquet([values])} v on {equal(scope, 'n', 'v') or 'true'}"
        kept = f"select n.* from ({new}) n {in_scope} semi join ({old}) o on {same_row}"
        plan = WritePlan(self.write(f"{kept} union all {added}"), Deletion(self.key_table(scope), values))
        return replace(plan, rewritten=self.count(kept))

    def plan_rebuild(self, loads: Sequence[Load]) -> WritePlan:
        if self.rules.grain:
            return self.plan_keys(loads, self.keys_of(loads), everything=True)
        rows = self.write(self.current(loads))
        return WritePlan(rows, Deletion(self.key_table(()), rows))
