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
from platform_assets.migration.snapshot.table_snapshot import SIDES, Breaches, Snapshot
from platform_assets.migration.snapshot.transformations.derived import Derived, through

log = logging.getLogger(__name__)

T = TypeVar("T")


def _on_both(work: Callable[[str], T]) -> dict[str, T]:
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(SIDES, pool.map(work, SIDES), strict=True))


@dataclass
class Reader:
    snapshot: Snapshot
    pairing: Pairing
    connectors: dict[str, Connector]

    def copy(self, algorithm: str, profiled: bool, whole: bool) -> None:
        hashes = None if whole else hashes_of(self.pairing, self.connectors, algorithm)
        wanted = self._buckets_to_read(hashes, profiled) if hashes else None

        def read(side: str) -> int:
            connector, table, readings = (
                self.connectors[side],
                getattr(self.snapshot, side),
                self.pairing.readings(side),
            )
            if not hashes or wanted is None or not isinstance(connector, HashingConnector):
                batches = through(partial(connector.batches, table), readings)
            else:
                batches = connector.batches_in(table, readings, hashes[side].bucket, wanted) if wanted else iter(())
            return write_copy(self.snapshot.file(side), [pair.slot for pair in self.pairing.pairs], readings, batches)

        self.snapshot.rows = _on_both(read) | self.snapshot.rows

    def _buckets_to_read(self, hashes: dict[str, Hashes], profiled: bool) -> set[int] | None:
        """None is all of both tables."""
        pairing = self.pairing
        if profiled and pairing.key and not self.snapshot.source.is_unique([pair.source.name for pair in pairing.key]):
            return None  # Only the rows can show whether that key is unique.

        def sums(side: str) -> list[tuple[int, int, int, bool]]:
            connector = self.connectors[side]
            assert isinstance(connector, HashingConnector)
            return connector.bucket_sums(
                getattr(self.snapshot, side), hashes[side], getattr(pairing.newest, side, None)
            )

        found = _on_both(sums)
        differing = {
            bucket for bucket, *_ in {each[:3] for each in found["source"]} ^ {each[:3] for each in found["target"]}
        }
        if (differing and profiled) or None in differing or len(differing) > BUCKETS // 2:
            return None
        self.snapshot.rows = {side: sum(count for _, count, *_ in found[side]) for side in SIDES}
        self.snapshot.equal_buckets = sum(bucket not in differing for bucket, *_ in found["source"])
        latest = (next((bucket for bucket, *_, is_latest in found[side] if is_latest), None) for side in SIDES)
        return differing | {bucket for bucket in latest if bucket is not None}

    def breaches(self, rule: BusinessRule) -> Breaches | str:
        target, endpoints = self.snapshot.target, [each.endpoint for each in self.connectors.values()]
        assert target
        expression = Expression(rule.expression, self.connectors["target"].dialect, rule.name)
        names = expression.columns(target.name)
        inputs = {name: column for name in names if (column := target.find(name))}
        if lacking := [name for name in names if name not in inputs]:
            return f"the target has no column {lacking[0]}"

        def ask(side: str, inputs: dict[str, ColumnMetadata]) -> tuple[Path, int]:
            path = self.snapshot.folder / f"rule-{len(self.snapshot.breaches)}-{side}.parquet"
            keys = self.pairing.readings(side, self.pairing.identity)
            connector, table = self.connectors[side], getattr(self.snapshot, side)
            batches = through(lambda needed: connector.breaking(table, needed, expression, target.name, inputs), keys)
            return path, write_copy(path, [pair.slot for pair in self.pairing.identity], keys, batches)

        try:
            in_target, count = ask("target", inputs)
        except Exception as error:
            return cause_of(error, *endpoints)
        by_name = {pair.name: pair for pair in self.pairing.pairs}
        pairs = {name: by_name[column.name] for name, column in inputs.items() if column.name in by_name}
        if not count or len(pairs) < len(inputs) or any(isinstance(pair.source, Derived) for pair in pairs.values()):
            return Breaches(in_target, None, None)
        try:
            in_source = ask("source", {name: pair.source for name, pair in pairs.items()})[0]
        except Exception as error:  # Then nothing excuses a row that has changed.
            log.debug("The rule %s cannot be asked of the source: %s", rule.name, cause_of(error, *endpoints))
            in_source = None
        return Breaches(in_target, in_source, None if expression.reads_other_rows else list(pairs.values()))
