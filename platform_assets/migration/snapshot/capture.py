"""Reads one table from both databases, each in one read-only snapshot, into local files with normalized values.

Every check then works on those files, so all of them see the same rows and none knows an engine.
"""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import polars as pl

from platform_assets.migration import entry_points
from platform_assets.migration.catalog.reading import read_structures
from platform_assets.migration.config.expressions import Query, parse_rule
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.connectors.connector import cause_of
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata, closest
from platform_assets.migration.connectors.sql import SQLConnector
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.extraction import ChooseColumns, Extractor
from platform_assets.migration.snapshot.local_copy import write_copy
from platform_assets.migration.snapshot.reading.opening import open_table
from platform_assets.migration.snapshot.reading.pool import DatabasePool
from platform_assets.migration.snapshot.reading.read_limits import ReadLimits
from platform_assets.migration.snapshot.reading.reader import TableReader
from platform_assets.migration.snapshot.table_snapshot import MAX_REPAIRED, MissingData, Snapshot
from platform_assets.migration.snapshot.totals import totals_of
from platform_assets.migration.snapshot.transformations.derived import with_derived

_PROFILES = {"table_profiling", "column_profiling", "pattern_analysis"}


def take(
    pool: DatabasePool,
    table: TableConfig,
    families: Collection[str],
    folder: Path,
    memory_mb: int,
    limits: ReadLimits,
    choose_columns: ChooseColumns,
) -> Snapshot:
    folder.mkdir(parents=True)
    config = pool.config
    if table.target_only:
        return Snapshot(folder, TableMetadata(table.name, None, ()), None)
    with pool.lent() as databases, open_table(databases, table, folder, memory_mb, limits.pace) as opened:
        target, readers = databases.target, opened.readers
        snapshot = Snapshot(
            folder, opened.source, opened.target, opened.pairing, proposals=opened.proposals, limits=limits
        )
        snapshot.target_schema = (table.schema_name or config.target.schema_name) if target.has_schemas else None
        snapshot.filters = {side: reader.row_filter for side, reader in readers.items() if reader.row_filter}
        if opened.pairing:
            connectors = {side: reader.connector for side, reader in readers.items()}
            snapshot.structures = read_structures(connectors, snapshot, families)
        if opened.pairing and opened.pairing.pairs:
            extractor = Extractor(snapshot, opened.pairing, readers)
            if limits.keys:
                extractor.copy_keys(limits.keys, memory_mb)
            else:
                choose = choose_columns if _PROFILES & set(families) else None
                extractor.copy(config.thresholds.hash_algorithm, choose, has_plugins(table), memory_mb)
            if "semantic_validation" in families:
                _run_business_rules(extractor, config, table, memory_mb)
        is_merged_away = any(table.name in each.source_tables for each in config.table_transformations)
        if isinstance(target, SQLConnector) and not is_merged_away:
            snapshot.missing_data = _missing_data(readers["source"], snapshot, table)
    return snapshot


def has_plugins(table: TableConfig) -> bool:
    """A plugin may run any query, so it needs every row, and a DuckDB of its own."""
    return bool(entry_points.installed("checks")) or any(rule.plugin for rule in table.business_rules)


def _run_business_rules(extractor: Extractor, config: Config, table: TableConfig, memory_mb: int) -> None:
    snapshot = extractor.snapshot
    for rule in table.business_rules:
        if not rule.expression:
            continue
        parsed = parse_rule(rule.expression, extractor.readers["target"].connector.dialect, rule.name)
        try:
            if isinstance(parsed, Query):
                totals = totals_of(parsed, config, table, snapshot.folder, memory_mb, snapshot.limits.pace)
                snapshot.violations[rule.name] = totals
            else:
                snapshot.violations[rule.name] = extractor.violations(parsed, table.name)
        except Exception as error:
            snapshot.violations[rule.name] = cause_of(error, config.source, config.target)


def _first_rows(source: TableReader, readings: Sequence[ColumnReading], limit: int) -> Iterator[Sequence[pl.Series]]:
    if not source.row_filter:
        yield from with_derived(lambda needed: source.connector.first_rows(source.table, needed, (), limit), readings)
        return
    for batch in source.batches(readings):
        yield [values.head(limit) for values in batch]
        limit -= len(batch[0])
        if limit <= 0:
            return


def _missing_data(source: TableReader, snapshot: Snapshot, table: TableConfig) -> MissingData | None:
    renames = table.column_map | dict(zip(table.source_pk, table.pk, strict=False))
    pairing = snapshot.pairing
    if pairing:
        key, absent = [(pair.reading("source"), pair.target) for pair in pairing.key], pairing.missing
    else:
        skipped = set(map(str.casefold, table.skip_columns))
        key = []
        absent = [each for each in snapshot.source.columns if not each.parent and each.name.casefold() not in skipped]
    if not absent:
        return None
    # A document's field that no config names is written as it would be paired.
    added = [
        (ColumnReading.unpaired(each), ColumnMetadata(renames.get(each.name, each.name.replace(".", "_")), each.kind))
        for each in absent
    ]
    readings, columns = [each for each, _ in key + added], [each for _, each in key + added]
    batches = _first_rows(source, readings, MAX_REPAIRED + 1)
    path = snapshot.folder / "missing_data.parquet"
    write_copy(path, [f"c{at}" for at in range(len(readings))], readings, batches)
    names = (
        [each.name for _, each in key]
        if pairing
        else [closest(name, [c.name for c in columns]) or name for name in table.pk]
    )
    return MissingData(path, columns, names)
