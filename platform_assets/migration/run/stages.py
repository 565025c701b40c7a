"""Takes each table through its stages, on one snapshot, while the next tables are read in threads."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted
from platform_assets.migration.checks import bounds
from platform_assets.migration.checks.rule import DatabaseRule, Rule
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.diff import cause_detection, differences
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.diff.workspace import Workspace
from platform_assets.migration.findings import DATABASE, Result
from platform_assets.migration.repair.dialects import DIALECTS, Dialect
from platform_assets.migration.repair.statements import Writer
from platform_assets.migration.run import gates
from platform_assets.migration.run.attempts import AnyRule, Attempt, Schedule, StageResults, not_run
from platform_assets.migration.run.record import TableRecord
from platform_assets.migration.run.rule_runner import RuleRunner
from platform_assets.migration.snapshot import capture
from platform_assets.migration.snapshot.reading.pool import DatabasePool
from platform_assets.migration.snapshot.reading.read_limits import Pace, ReadLimits
from platform_assets.storage.atomic import replacing

log = logging.getLogger(__name__)

# After a stop, how long the reading threads get to close their files. One that waits on a server is left behind.
_STOP_SECONDS = 3


@dataclass(frozen=True)
class CheckedTable:
    name: str
    read_at: datetime
    stages: list[StageResults]  # From stage 0 on. It is short of the last if a gate is sure to block.


@dataclass
class Checker:
    """It leaves the run as it is: the gates decide which of its results count."""

    config: Config
    attempt: Attempt
    scratch: Path
    output: Path  # Where the files of differences and repairs go.
    memory_mb: int
    keys: Mapping[str, Path] = field(default_factory=dict)  # In a recheck, each table's earlier differences.
    on_stage: Callable[[int], None] = lambda stage: None  # Called once every table has come to that stage.
    _last_stage: int = field(init=False)

    def __post_init__(self) -> None:
        self._run, self._tables = self.attempt.run, self.config.by_label
        self._pace = Pace(self._run.request.max_rows_per_second or self.config.thresholds.max_rows_per_second)
        self._runner = RuleRunner(self.config, self.memory_mb)
        self._pool, self._workspace = DatabasePool(self.config), Workspace(self.scratch, self.memory_mb)
        earlier = [each for stages in self.attempt.finished.values() for stage in stages for each in stage.results]
        self._last_stage = self._last_stage_with([*self._run.results, *earlier])

    def check(self, due: Mapping[str, Schedule]) -> Generator[CheckedTable, None, None]:
        """Yields the tables in the order in which they end. Close it, so that no thread reads on."""
        self.on_stage(1)
        if DATABASE in due:
            yield CheckedTable(DATABASE, datetime.now(UTC), self._check_database(due[DATABASE]))
        names = [name for name in due if name != DATABASE and any(due[name][: self._last_stage + 1])]
        with closing(self._pool), closing(self._workspace), closing(self._snapshots(names)) as snapshots:
            for number, (name, read_at, table) in enumerate(snapshots, 1):
                stages = self._check_table(name, table, due[name], is_last=number == len(names))
                shutil.rmtree(self._folder(name), ignore_errors=True)
                yield CheckedTable(name, read_at, stages)

    def _last_stage_with(self, results: Sequence[Result]) -> int:
        return gates.last_stage(self._run, results, has_model=bool(self.config.llm))

    def _stages(self, run_rules: Callable[[int], StageResults]) -> list[StageResults]:
        stages: list[StageResults] = []
        while len(stages) <= self._last_stage:
            stages.append(run_rules(len(stages)))
            self._last_stage = min(self._last_stage, self._last_stage_with(stages[-1].results))
        return stages

    def _check_database(self, schedule: Schedule) -> list[StageResults]:
        def run_rules(stage: int) -> StageResults:
            rules = [rule for rule in schedule[stage] if isinstance(rule, DatabaseRule)]
            return StageResults(results=self._runner.on_databases(rules))

        return self._stages(run_rules)

    def _check_table(self, name: str, table: Comparison | str, schedule: Schedule, is_last: bool) -> list[StageResults]:
        record = self._run.tables.get(name, TableRecord()).model_copy(update={"compared_at": None}, deep=True)
        if not isinstance(table, str):
            record.source_rows, record.target_rows = map(table.snapshot.rows.get, ("source", "target"))
            if not record.differences:
                record.repair = None
        pa.default_memory_pool().release_unused()  # What the reading threads left, before DuckDB takes its share.

        def run_rules(stage: int) -> StageResults:
            if is_last and stage > 1:
                self.on_stage(stage)
            if not schedule[stage]:
                return StageResults()
            if isinstance(table, str):
                return StageResults(results=not_run(name, schedule[stage], table, "unreadable_table"))
            results = self._results(name, table, schedule[stage], record)
            return StageResults(results=results, record=record.model_copy(deep=True))

        if isinstance(table, str):
            return self._stages(run_rules)
        may_share = not capture.has_plugins(table.table)
        with table.opened(partial(self._workspace.database, table.snapshot, may_share)):
            return self._stages(run_rules)

    def _snapshots(self, names: list[str]) -> Generator[tuple[str, datetime, Comparison | str], None, None]:
        """Reads only a few tables ahead, so that the disk never holds a copy of them all."""
        workers, waiting = self.config.thresholds.parallel_chunk_workers, iter(names)
        pool = ThreadPoolExecutor(workers)
        reading: dict[Future[Comparison | str], tuple[str, datetime]] = {}

        def read_ahead() -> None:
            for name in islice(waiting, workers - len(reading)):
                reading[pool.submit(self._snapshot, name)] = name, datetime.now(UTC)

        try:
            read_ahead()
            while reading:
                done = wait(reading, return_when=FIRST_COMPLETED).done
                first = next(future for future in reading if future in done)
                name, read_at = reading.pop(first)
                table = first.result()
                read_ahead()
                yield name, read_at, table
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            if reading:
                self._pace.stop()
                wait(reading, _STOP_SECONDS)

    def _folder(self, name: str) -> Path:
        return self.scratch / _file_name(name)

    def _snapshot(self, name: str) -> Comparison | str:
        """Text is the error of a table that could not be read."""
        table, limits = self._tables[name], ReadLimits(pace=self._pace, keys=self.keys.get(name))
        families, choose = self._run.plan.families, partial(bounds.choose_columns, self.config)
        try:
            snapshot = capture.take(self._pool, table, families, self._folder(name), self.memory_mb, limits, choose)
        except ConfigError:
            raise
        except Exception as error:
            return f"{name} could not be read: {self._runner.cause(error)}"
        if snapshot.rows:
            source, target = counted(snapshot.rows["source"], "row"), f"{snapshot.rows['target']:,}"
            log.info("%s: %s in the source, %s in the target.", name, source, target)
        return Comparison(self.config, table, snapshot, self.memory_mb, self.attempt.earlier_rows.get(name, ()))

    def _results(self, name: str, table: Comparison, rules: list[AnyRule], record: TableRecord) -> list[Result]:
        available = {"nothing": True, "columns": bool(table.snapshot.pairing), "rows": bool(table.snapshot.rows)}
        runnable = [rule for rule in rules if isinstance(rule, Rule) and available[rule.needs]]
        results = [self._runner.on_table(rule, name, table) for rule in runnable]
        reconciled = any(result.rule == "cell_values" and not result.error for result in results)
        if reconciled:
            self._store_differences(name, table, record)
        if self._run.dialect and (reconciled or (table.snapshot.missing_data and not record.repair)):
            self._store_repair(name, table, record, DIALECTS[self._run.dialect], reconciled)
        return results

    def _store_differences(self, name: str, table: Comparison, record: TableRecord) -> None:
        record.in_flight = sum(count for count, _ in table.lagging.values())
        record.differences, record.file = record.in_flight + sum(count for count, _ in table.counts.values()), None
        record.causes = cause_detection.find(table)
        if record.differences:
            # Named by content, so that a record on disk never points at another attempt's differences.
            record.file = f"{_file_name(name, repr(table.counts), repr(table.lagging))}.parquet"
            differences.store(table.database, self.output / record.file)

    def _store_repair(
        self, name: str, table: Comparison, record: TableRecord, dialect: Dialect, reconciled: bool
    ) -> None:
        text = Writer(table, dialect).repair(record.causes, reconciled).model_dump_json(exclude_defaults=True)
        record.repair = None if text == "{}" else f"{_file_name(name, text)}.repair.json"
        if record.repair:
            with replacing(self.output / record.repair) as temp_file:
                temp_file.write_text(text, encoding="utf-8")


def _file_name(*about: str) -> str:
    return hashlib.sha256(repr(about).encode()).hexdigest()[:16]
