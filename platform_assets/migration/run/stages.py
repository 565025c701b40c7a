"""Runs the rules that a run still lacks a result for, on snapshots that it takes as they are first needed."""

import hashlib
import logging
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pyarrow as pa

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted
from platform_assets.migration.checks import database_rules, rules_for
from platform_assets.migration.checks.results import result_of
from platform_assets.migration.checks.rule import Rule
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.connectors.connector import cause_of
from platform_assets.migration.diff import cause_detection, differences
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.findings import DATABASE, ErrorKind, Result
from platform_assets.migration.repair.dialects import DIALECTS, Dialect
from platform_assets.migration.repair.statements import Writer
from platform_assets.migration.run.record import Run, TableRecord
from platform_assets.migration.snapshot import capture
from platform_assets.migration.snapshot.databases import open_databases
from platform_assets.storage.atomic import replacing
from platform_assets.storage.full_disk import is_full

log = logging.getLogger(__name__)


def due(config: Config, run: Run, wanted: Mapping[str, Collection[str]]) -> dict[str, list[Rule]]:
    """By table, the rules of the wanted families that have no result yet."""
    done, known = {(result.table, result.rule) for result in run.results}, config.by_label
    found: dict[str, list[Rule]] = {}
    for name, families in wanted.items():
        if name == DATABASE:
            continue
        rules = rules_for(known[name], run.plan.families)
        found[name] = [rule for rule in rules if rule.family in families and (name, rule.name) not in done]
    return {name: rules for name, rules in found.items() if rules}


def not_run(name: str, rules: list[Rule], error: str, kind: ErrorKind | None = None) -> list[Result]:
    return [Result(family=rule.family, rule=rule.name, table=name, error=error, error_kind=kind) for rule in rules]


@dataclass
class Checker:
    config: Config
    run: Run
    scratch: Path
    output: Path  # Where the files of differences and repairs go.
    memory_mb: int
    earlier_rows: Mapping[str, Sequence[int]]
    _tables: dict[str, Comparison | str] = field(
        default_factory=dict
    )  # Text is the error of a table that could not be read.

    def check(self, wanted: Mapping[str, Collection[str]]) -> None:
        """`wanted` has the families to run on each table."""
        rules_of = due(self.config, self.run, wanted)
        new = [name for name in rules_of if name not in self._tables]
        with ThreadPoolExecutor(self.config.thresholds.parallel_chunk_workers) as pool:
            self._tables |= zip(new, pool.map(self._snapshot, new), strict=True)
        # Otherwise a report would list them in the order in which their threads happened to end.
        place = {name: at for at, name in enumerate(self.run.plan.tables)}
        self.run.tables = dict(sorted(self.run.tables.items(), key=lambda each: place.get(each[0], len(place))))
        pa.default_memory_pool().release_unused()  # What the reading threads left, before DuckDB takes its share.
        for name, rules in rules_of.items():
            self.run.results += self._results(name, rules)
        done = {each.rule for each in self.run.results if each.table == DATABASE}
        for rule in database_rules(self.run.plan.families):
            if rule.family in wanted.get(DATABASE, ()) and rule.name not in done:
                try:
                    with open_databases(self.config) as databases:
                        result = result_of(self.config, rule.family, rule.name, DATABASE, rule.check(databases))
                except Exception as error:
                    result = Result(family=rule.family, rule=rule.name, table=DATABASE, error=self._cause(error))
                self.run.results.append(result)

    def _snapshot(self, name: str) -> Comparison | str:
        table = self.config.by_label[name]
        try:
            snapshot = capture.take(
                self.config, table, self.run.plan.families, self.scratch / _file_name(name), self.memory_mb
            )
        except ConfigError:
            raise
        except Exception as error:
            return f"{name} could not be read: {self._cause(error)}"
        record = self.run.tables.setdefault(name, TableRecord())
        if not record.differences:
            record.repair = None
        record.source_rows, record.target_rows = snapshot.rows.get("source"), snapshot.rows.get("target")
        if snapshot.rows:
            log.info(
                "%s: %s in the source, %s in the target.",
                name,
                counted(snapshot.rows["source"], "row"),
                f"{snapshot.rows['target']:,}",
            )
        return Comparison(self.config, table, snapshot, self.memory_mb, self.earlier_rows.get(name, ()))

    def _results(self, name: str, rules: list[Rule]) -> list[Result]:
        table = self._tables[name]
        if isinstance(table, str):
            return not_run(name, rules, table, "unreadable_table")
        available = {"nothing": True, "columns": bool(table.snapshot.pairing), "rows": bool(table.snapshot.rows)}
        with table.opened():
            results = [self._result(name, rule, table) for rule in rules if available[rule.needs]]
            reconciled = any(result.rule == "cell_values" and not result.error for result in results)
            if reconciled:
                self._store_differences(name, table)
            if self.run.dialect and (reconciled or (table.snapshot.missing_data and not self.run.tables[name].repair)):
                self._store_repair(name, table, DIALECTS[self.run.dialect], reconciled)
        return results

    def _store_differences(self, name: str, table: Comparison) -> None:
        record = self.run.tables[name]
        record.differences, record.file = sum(count for count, _ in table.counts.values()), None
        record.causes = cause_detection.find(table)
        if record.differences:
            # Named by content, so that a record on disk never points at another attempt's differences.
            record.file = f"{_file_name(name, repr(table.counts))}.parquet"
            differences.store(table.database, self.output / record.file)

    def _store_repair(self, name: str, table: Comparison, dialect: Dialect, reconciled: bool) -> None:
        record = self.run.tables[name]
        text = Writer(table, dialect).repair(record.causes, reconciled).model_dump_json(exclude_defaults=True)
        record.repair = None if text == "{}" else f"{_file_name(name, text)}.repair.json"
        if record.repair:
            with replacing(self.output / record.repair) as temp_file:
                temp_file.write_text(text, encoding="utf-8")

    def _result(self, name: str, rule: Rule, table: Comparison) -> Result:
        result = Result(family=rule.family, rule=rule.name, table=name)
        try:
            return result_of(self.config, rule.family, rule.name, name, rule.check(table))
        except Exception as error:
            cause = self._cause(error)
            return result.model_copy(update={"error": cause, "error_kind": "disk_full" if is_full(cause) else None})

    def _cause(self, error: Exception) -> str:
        if isinstance(error, duckdb.OutOfMemoryException):
            return f"it needs more than {self.memory_mb} MB, or more disk. Raise migration.memory_mb in platform.yaml"
        return cause_of(error, self.config.source, self.config.target)


def _file_name(*about: str) -> str:
    return hashlib.sha256(repr(about).encode()).hexdigest()[:16]
