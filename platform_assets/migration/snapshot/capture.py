"""Reads one table from both databases, each in one read-only snapshot, into local files with normalized values.

Every check then works on those files, so all of them see the same rows and none knows an engine.
"""

from collections.abc import Collection
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from platform_assets.migration import entry_points
from platform_assets.migration.catalog.reading import read_structures
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata, closest
from platform_assets.migration.connectors.sql import SQLConnector
from platform_assets.migration.snapshot.access import source_tables
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.extraction import Extractor
from platform_assets.migration.snapshot.local_copy import write_copy
from platform_assets.migration.snapshot.pairing import pair_up
from platform_assets.migration.snapshot.table_snapshot import MAX_REPAIRED, MissingData, Snapshot
from platform_assets.migration.snapshot.transformations.derived import with_derived
from platform_assets.migration.snapshot.transformations.detection import propose
from platform_assets.migration.snapshot.transformations.merged import Merged

_PROFILES = {"table_profiling", "column_profiling", "pattern_analysis"}


def take(config: Config, table: TableConfig, families: Collection[str], folder: Path, memory_mb: int) -> Snapshot:
    folder.mkdir(parents=True)
    if table.target_only:
        return Snapshot(folder, TableMetadata(table.name, None, ()), None)
    with ExitStack() as stack:
        source = stack.enter_context(connector_for(config.source.type).opened(config.source, "source"))
        target = stack.enter_context(connector_for(config.target.type).opened(config.target, "target"))
        parts = [source.describe(*found) for found in source_tables(source, config, table)]
        merge = config.merge_into(table)
        if merge:
            source = stack.enter_context(closing(Merged(source, parts, merge, folder, memory_mb)))
            parts = [source.describe(table.name, None)]
        located, connectors = target.locate(table.name, table.schema_name), {"source": source, "target": target}
        snapshot = Snapshot(folder, parts[0], target.describe(*located) if located else None)
        snapshot.target_schema = (table.schema_name or config.target.schema_name) if target.has_schemas else None
        if snapshot.target:
            paired = partial(
                pair_up, table, snapshot.source, snapshot.target, config.transformations_of(table), target.dialect
            )
            snapshot.pairing = pairing = paired()
            detection = config.transformation_auto_detection
            if detection.enabled:
                snapshot.proposals = propose(connectors, snapshot.source, snapshot.target, pairing, detection)
                snapshot.pairing = pairing = paired([each.transformation for each in snapshot.proposals])
            snapshot.structures = read_structures(connectors, snapshot, families)
            if pairing.pairs:
                extractor = Extractor(snapshot, pairing, connectors)
                # A plugin may run any query, so it needs every row.
                has_plugins = bool(entry_points.installed("checks")) or any(
                    rule.plugin for rule in table.business_rules
                )
                extractor.copy(
                    config.thresholds.hash_algorithm, profiled=bool(_PROFILES & set(families)), whole=has_plugins
                )
                for rule in table.business_rules if "semantic_validation" in families else ():
                    if rule.expression:
                        snapshot.violations[rule.name] = extractor.violations(rule)
        if isinstance(target, SQLConnector) and not any(
            table.name in each.source_tables for each in config.table_transformations
        ):
            snapshot.missing_data = _missing_data(source, snapshot, table)
    return snapshot


def _missing_data(source: Connector, snapshot: Snapshot, table: TableConfig) -> MissingData | None:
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
    batches = with_derived(lambda needed: source.first_rows(snapshot.source, needed, (), MAX_REPAIRED + 1), readings)
    path = snapshot.folder / "missing_data.parquet"
    write_copy(path, [f"c{at}" for at in range(len(readings))], readings, batches)
    names = (
        [each.name for _, each in key]
        if pairing
        else [closest(name, [c.name for c in columns]) or name for name in table.pk]
    )
    return MissingData(path, columns, names)
