"""Reads a paired table's rows from both sides, and the keys of those that break a rule."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.config.tables import BusinessRule
from platform_assets.migration.connectors.connector import Connector, cause_of
from platform_assets.migration.connectors.metadata import ColumnMetadata
from platform_assets.migration.connectors.sql import Hashes, HashingConnector
from platform_assets.migration.snapshot.hashing import BUCKETS, hashes_of
from platform_assets.migration.snapshot.local_copy import write_copy
from platform_assets.migration.snapshot.pairing import Pairing
from platform_assets.migration.snapshot.table_snapshot import SIDES, Snapshot, Violations
from platform_assets.migration.snapshot.transformations.derived import Derived, with_derived

log = logging.getLogger(__name__)

T = TypeVar("T")


def _on_both(work: Callable[[str], T]) -> dict[str, T]:
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(SIDES, pool.map(work, SIDES), strict=True))


@dataclass
class Extractor:
    snapshot: Snapshot
    pairing: Pairing
    connectors: dict[str, Connector]

    def copy(self, algorithm: str, profiled: bool, whole: bool) -> None:
        hashes = None if whole else hashes_of(self.pairing, self.connectors, algorithm)
        wanted = self._buckets_to_read(hashes, profiled) if hashes else None

        def read(side: str) -> int:
            connector, table = self.connectors[side], getattr(self.snapshot, side)
            readings = self.pairing.readings(side)
            if not hashes or wanted is None or not isinstance(connector, HashingConnector):
                batches = with_derived(partial(connector.batches, table), readings)
            else:
                batches = connector.batches_in(table, readings, hashes[side].bucket, wanted) if wanted else iter(())
            return write_copy(self.snapshot.file(side), [pair.slot for pair in self.pairing.pairs], readings, batches)

        self.snapshot.rows = _on_both(read) | self.snapshot.rows

    def _buckets_to_read(self, hashes: dict[str, Hashes], profiled: bool) -> set[int] | None:
        """None means that both tables must be read whole."""
        pairing = self.pairing
        if profiled and pairing.key and not self.snapshot.source.is_unique([pair.source.name for pair in pairing.key]):
            return None  # Only the rows can show whether that key is unique.

        def sums(side: str) -> list[tuple[int, int, int, bool]]:
            connector = self.connectors[side]
            assert isinstance(connector, HashingConnector)
            return connector.bucket_sums(
                getattr(self.snapshot, side), hashes[side], getattr(pairing.timestamp, side, None)
            )

        found = _on_both(sums)
        in_source, in_target = ({each[:3] for each in found[side]} for side in SIDES)
        differing = {bucket for bucket, _count, _sum in in_source ^ in_target}
        if (differing and profiled) or None in differing or len(differing) > BUCKETS // 2:
            return None
        self.snapshot.rows = {side: sum(count for _, count, *_ in found[side]) for side in SIDES}
        self.snapshot.equal_buckets = sum(bucket not in differing for bucket, *_ in found["source"])
        latest = (next((bucket for bucket, *_, is_latest in found[side] if is_latest), None) for side in SIDES)
        return differing | {bucket for bucket in latest if bucket is not None}

    def violations(self, rule: BusinessRule) -> Violations | str:
        target, endpoints = self.snapshot.target, [each.endpoint for each in self.connectors.values()]
        assert target
        expression = Expression(rule.expression, self.connectors["target"].dialect, rule.name)
        names = expression.columns(target.name)
        inputs = {name: column for name in names if (column := target.find(name))}
        absent = [name for name in names if name not in inputs]
        if absent:
            return f"the target has no column {absent[0]}"

        def write_violations(side: str, inputs: dict[str, ColumnMetadata]) -> tuple[Path, int]:
            path = self.snapshot.folder / f"rule-{len(self.snapshot.violations)}-{side}.parquet"
            keys = self.pairing.readings(side, self.pairing.identity)
            connector, table = self.connectors[side], getattr(self.snapshot, side)
            batches = with_derived(
                lambda needed: connector.breaking(table, needed, expression, target.name, inputs), keys
            )
            return path, write_copy(path, [pair.slot for pair in self.pairing.identity], keys, batches)

        try:
            in_target, count = write_violations("target", inputs)
        except Exception as error:
            return cause_of(error, *endpoints)
        by_name = {pair.name: pair for pair in self.pairing.pairs}
        pairs = {name: by_name[column.name] for name, column in inputs.items() if column.name in by_name}
        if not count or len(pairs) < len(inputs) or any(isinstance(pair.source, Derived) for pair in pairs.values()):
            return Violations(in_target, None, None)
        try:
            in_source = write_violations("source", {name: pair.source for name, pair in pairs.items()})[0]
        except Exception as error:  # Then every changed row that breaks the rule counts as a new violation.
            log.debug("The rule %s cannot be run on the source: %s", rule.name, cause_of(error, *endpoints))
            in_source = None
        return Violations(in_target, in_source, None if expression.reads_other_rows else list(pairs.values()))
