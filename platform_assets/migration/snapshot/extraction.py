"""Reads a paired table's rows from both sides, and the keys of those that break a rule."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import duckdb

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import literal, read_parquet
from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.connectors.connector import cause_of
from platform_assets.migration.connectors.metadata import ColumnMetadata
from platform_assets.migration.connectors.sql import Hashes, HashingConnector
from platform_assets.migration.snapshot.hashing import BUCKETS, hashes_of
from platform_assets.migration.snapshot.local_copy import write_copy
from platform_assets.migration.snapshot.pairing import Pairing
from platform_assets.migration.snapshot.reading.lookup import rows_with_keys
from platform_assets.migration.snapshot.reading.reader import TableReader
from platform_assets.migration.snapshot.table_snapshot import SIDES, ColumnChoice, Snapshot, Violations
from platform_assets.migration.snapshot.transformations.derived import Derived
from platform_assets.migration.snapshot.transformations.evaluator import isolated_duckdb

log = logging.getLogger(__name__)

T = TypeVar("T")
# It is given the buckets that differ as the views `source` and `target`.
ChooseColumns = Callable[[duckdb.DuckDBPyConnection, Snapshot], ColumnChoice]

# A table that differs is copied whole for its profiles if it is this small, or if its differing buckets are this large.
SMALL_TABLE_ROWS, MAX_PARTIAL_ROWS = 20_000, 200_000


def _on_both(work: Callable[[str], T]) -> dict[str, T]:
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(SIDES, pool.map(work, SIDES), strict=True))


def _is_worth_a_partial_copy(sums: list[tuple[int, int, int, bool]], differing: set[int]) -> bool:
    """A NULL key may have no bucket, and then no test on the bucket would find its row."""
    sizes = {bucket: count for bucket, count, *_ in sums}
    in_differing = sum(sizes.get(bucket, 0) for bucket in differing)
    return None not in sizes and sum(sizes.values()) > SMALL_TABLE_ROWS and in_differing <= MAX_PARTIAL_ROWS


@dataclass
class Extractor:
    snapshot: Snapshot
    pairing: Pairing
    readers: dict[str, TableReader]

    def copy(self, algorithm: str, choose_columns: ChooseColumns | None, whole: bool, memory_mb: int) -> None:
        """`choose_columns` is None if the table is not profiled, and then only the buckets that differ are needed."""
        # A server hashes at full speed, and knows nothing of a filter that is applied here.
        whole = whole or any(each.pace.rows_per_second or each.filters_locally for each in self.readers.values())
        connectors = {side: reader.connector for side, reader in self.readers.items()}
        hashes = None if whole else hashes_of(self.pairing, connectors, algorithm)
        wanted = self._buckets_to_read(hashes, profiled=bool(choose_columns)) if hashes else None

        def read(side: str) -> int:
            reader, readings = self.readers[side], self.pairing.readings(side)
            if hashes and wanted is not None:
                batches = reader.batches_in(readings, hashes[side].bucket, wanted)
            else:
                batches = reader.batches(readings)
            return write_copy(self.snapshot.file(side), [pair.slot for pair in self.pairing.pairs], readings, batches)

        copied = {side: read(side) for side in SIDES} if wanted == set() else _on_both(read)
        self.snapshot.rows = copied | self.snapshot.rows
        if hashes and wanted and choose_columns and not self.snapshot.hashes_agree:
            self.snapshot.columns = self._chosen(choose_columns, memory_mb)
            shared = self._copy_shared(hashes["target"].bucket, wanted)
            # A view over the clock, or a storage engine that has no snapshots, can change between two reads.
            if shared is not None and shared + copied["target"] != self.snapshot.rows["target"]:
                self.snapshot.rows, self.snapshot.equal_buckets, self.snapshot.columns = {}, None, ColumnChoice()
                self.copy(algorithm, choose_columns, whole=True, memory_mb=memory_mb)

    def _chosen(self, choose_columns: ChooseColumns, memory_mb: int) -> ColumnChoice:
        spill = str(self.snapshot.folder / "choice")
        with isolated_duckdb(memory_limit=f"{memory_mb}MB", threads=1, temp_directory=spill) as database:
            for side in SIDES:
                database.execute(f"create view {side} as from {read_parquet([self.snapshot.file(side)])}")
            return choose_columns(database, self.snapshot)

    def _copy_shared(self, bucket: str, copied: set[int]) -> int | None:
        """The rows are the same on both sides, so the source, which may be in use, is spared."""
        pairs = list(self.snapshot.columns.whole)
        if not pairs:
            return None
        readings = self.pairing.readings("target", pairs)
        batches = self.readers["target"].batches(readings, f"{bucket} not in ({', '.join(map(str, copied))})")
        return write_copy(self.snapshot.shared_file, [pair.slot for pair in pairs], readings, batches)

    def copy_keys(self, differences: Path, memory_mb: int) -> None:
        """Copies just the rows whose keys are in a file of differences."""
        folder, slots = self.snapshot.folder, [pair.slot for pair in self.pairing.pairs]
        with isolated_duckdb(memory_limit=f"{memory_mb}MB", threads=1, temp_directory=str(folder / "keys")) as database:
            database.execute(f"create view wanted as select distinct key_parts from {read_parquet([differences])}")
            for side, reader in self.readers.items():
                key, readings = self.pairing.readings(side, self.pairing.identity), self.pairing.readings(side)
                rows = rows_with_keys(database, "wanted", reader, key, readings, folder / f"{side}-candidates.parquet")
                columns = ", ".join(f"v{at} as {slot}" for at, slot in enumerate(slots))
                copy = f"copy (select {columns} from {rows}) to {literal(self.snapshot.file(side))}"
                ((self.snapshot.rows[side],),) = database.execute(copy).fetchall()

    def _buckets_to_read(self, hashes: dict[str, Hashes], profiled: bool) -> set[int] | None:
        """None means that both tables must be read whole."""
        pairing = self.pairing
        if profiled and pairing.key and not self.snapshot.source.is_unique([pair.source.name for pair in pairing.key]):
            return None  # Only the rows can show whether that key is unique.

        def sums(side: str) -> list[tuple[int, int, int, bool]]:
            reader = self.readers[side]
            assert isinstance(reader.connector, HashingConnector)
            return reader.connector.bucket_sums(
                reader.filtered_table(), hashes[side], getattr(pairing.timestamp, side, None)
            )

        found = _on_both(sums)
        in_source, in_target = ({each[:3] for each in found[side]} for side in SIDES)
        differing = {bucket for bucket, _count, _sum in in_source ^ in_target}
        if None in differing or len(differing) > BUCKETS // 2:
            return None
        if differing and profiled and not all(_is_worth_a_partial_copy(found[side], differing) for side in SIDES):
            return None
        self.snapshot.rows = {side: sum(count for _, count, *_ in found[side]) for side in SIDES}
        self.snapshot.hashes_agree = not differing
        self.snapshot.equal_buckets = sum(bucket not in differing for bucket, *_ in found["source"])
        latest = (next((bucket for bucket, *_, is_latest in found[side] if is_latest), None) for side in SIDES)
        return differing | {bucket for bucket in latest if bucket is not None}

    def violations(self, expression: Expression, alias: str) -> Violations:
        """`alias` is the table's name in the expression."""
        target, endpoints = self.snapshot.target, [each.connector.endpoint for each in self.readers.values()]
        assert target
        names = expression.columns(alias)
        inputs = {name: column for name in names if (column := target.find(name))}
        absent = [name for name in names if name not in inputs]
        if absent:
            raise CouldNotRun(f"the target has no column {absent[0]}")

        def write_violations(side: str, inputs: dict[str, ColumnMetadata]) -> tuple[Path, int]:
            path = self.snapshot.folder / f"rule-{len(self.snapshot.violations)}-{side}.parquet"
            keys = self.pairing.readings(side, self.pairing.identity)
            batches = self.readers[side].breaking(keys, expression, alias, inputs)
            return path, write_copy(path, [pair.slot for pair in self.pairing.identity], keys, batches)

        in_target, count = write_violations("target", inputs)
        by_name = {pair.name: pair for pair in self.pairing.pairs}
        pairs = {name: by_name[column.name] for name, column in inputs.items() if column.name in by_name}
        if not count or len(pairs) < len(inputs) or any(isinstance(pair.source, Derived) for pair in pairs.values()):
            return Violations(in_target, None, None)
        try:
            in_source = write_violations("source", {name: pair.source for name, pair in pairs.items()})[0]
        except Exception as error:  # Then every changed row that breaks the rule counts as a new violation.
            log.debug("A rule of %s cannot be run on the source: %s", alias, cause_of(error, *endpoints))
            in_source = None
        return Violations(in_target, in_source, None if expression.reads_other_rows else list(pairs.values()))
