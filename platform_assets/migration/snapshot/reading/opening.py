"""Finds a config's table on both sides, pairs its columns, and gives a reader for each side."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import TableMetadata
from platform_assets.migration.snapshot.pairing import Pairing, pair_up
from platform_assets.migration.snapshot.reading.access import source_tables
from platform_assets.migration.snapshot.reading.databases import OpenDatabases
from platform_assets.migration.snapshot.reading.read_limits import Pace
from platform_assets.migration.snapshot.reading.reader import TableReader
from platform_assets.migration.snapshot.reading.row_filter import filters_of
from platform_assets.migration.snapshot.table_snapshot import Snapshot
from platform_assets.migration.snapshot.transformations.detection import Proposal, propose
from platform_assets.migration.snapshot.transformations.merged import Merged


@dataclass
class OpenTable:
    source: TableMetadata
    target: TableMetadata | None
    pairing: Pairing | None = None
    proposals: list[Proposal] = field(default_factory=list)
    readers: dict[str, TableReader] = field(default_factory=dict)  # By side, if it has the table.


@contextmanager
def open_table(
    databases: OpenDatabases, table: TableConfig, folder: Path, memory_mb: int, pace: Pace
) -> Iterator[OpenTable]:
    config, target = databases.config, databases.target
    with _source_of(databases.source, config, table, folder, memory_mb) as (source, described):
        located, connectors = target.locate(table.name, table.schema_name), {"source": source, "target": target}
        opened = OpenTable(described, target.describe(*located) if located else None)
        if opened.target:
            transformations = config.transformations_of(table)
            paired = partial(pair_up, table, opened.source, opened.target, transformations, target.dialect)
            opened.pairing = paired()
            detection = config.transformation_auto_detection
            if detection.enabled:
                opened.proposals = propose(connectors, opened.source, opened.target, opened.pairing, detection)
                opened.pairing = paired([each.transformation for each in opened.proposals])
        filters = filters_of(table, target.dialect, opened.source, opened.target, opened.pairing)
        for side, connector in connectors.items():
            if getattr(opened, side):
                opened.readers[side] = TableReader(side, connector, getattr(opened, side), pace, filters.get(side))
        yield opened


@contextmanager
def reopen(config: Config, table: TableConfig, snapshot: Snapshot, side: str, memory_mb: int) -> Iterator[TableReader]:
    """One side as it is now, with the columns that the snapshot found."""
    endpoint = getattr(config, side)
    with ExitStack() as stack:
        connector = stack.enter_context(connector_for(endpoint.type).opened(endpoint, side))
        if side == "source" and config.merge_into(table):
            connector, _ = stack.enter_context(_source_of(connector, config, table, snapshot.folder, memory_mb))
        yield TableReader(side, connector, getattr(snapshot, side), snapshot.limits.pace, snapshot.filters.get(side))


@contextmanager
def _source_of(
    source: Connector, config: Config, table: TableConfig, folder: Path, memory_mb: int
) -> Iterator[tuple[Connector, TableMetadata]]:
    parts = [source.describe(*found) for found in source_tables(source, config, table)]
    merge = config.merge_into(table)
    if not merge:
        yield source, parts[0]
        return
    with (
        TemporaryDirectory(dir=folder) as scratch,
        closing(Merged(source, parts, merge, Path(scratch), memory_mb)) as merged,
    ):
        yield merged, merged.describe(table.name, None)
