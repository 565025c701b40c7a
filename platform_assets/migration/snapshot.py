"""Reads one table from both databases, each in one read-only snapshot, into local files in the canonical spelling.

Every check then works on those files, so all of them see the same rows and none knows an engine.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import polars as pl
import pyarrow.parquet as pq

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.wording import listed
from platform_assets.migration.canonical import Reading, spell
from platform_assets.migration.config import BusinessRule, Config, TableConfig
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector, cause_of
from platform_assets.migration.connectors.sql import HashingConnector
from platform_assets.migration.expressions import Expression
from platform_assets.migration.pairing import Pair, Pairing, pair_up
from platform_assets.migration.shapes import Column, Table

log = logging.getLogger(__name__)

SIDES = ("source", "target")
BUCKETS = 2**12
_PROFILES = {"table_profiling", "column_profiling", "pattern_analysis"}

T = TypeVar("T")


@dataclass(frozen=True)
class Breaches:
    """The keys of the rows that break a business rule."""

    target: Path
    source: Path | None  # None if the rule cannot be asked of the source.
    decided_by: list[Pair] | None  # The columns that alone decide it, if all are compared.


@dataclass
class Snapshot:
    folder: Path
    source: Table
    target: Table | None
    pairing: Pairing | None = None
    rows: dict[str, int] = field(default_factory=dict)
    # Set if the databases hashed their own rows. The files may then lack the buckets that were equal.
    equal_buckets: int | None = None
    breaches: dict[str, Breaches | str] = field(default_factory=dict)  # By rule. Text says why it could not run.

    def file(self, side: str) -> Path:
        return self.folder / f"{side}.parquet"


def source_table(source: Connector, table: TableConfig) -> tuple[str, str | None]:
    name = table.source_table or table.name
    for schema in [table.source_schema] if table.source_schema else dict.fromkeys([None, table.schema_name]):
        if found := source.locate(name, schema):
            return found
    there = listed(source.tables(table.source_schema or source.endpoint.schema_name)) or "none"
    raise ConfigError(
        f"The source, {source.endpoint.label}, has no table {name}. Correct its name, source_table or source_schema. "
        f"Its tables: {there}."
    )


def take(config: Config, table: TableConfig, families: Collection[str], folder: Path) -> Snapshot:
    folder.mkdir(parents=True)
    with (
        connector_for(config.source.type).opened(config.source, "source") as source,
        connector_for(config.target.type).opened(config.target, "target") as target,
    ):
        located = target.locate(table.name, table.schema_name)
        snapshot = Snapshot(
            folder, source.describe(*source_table(source, table)), located and target.describe(*located)
        )
        if snapshot.target:
            snapshot.pairing = pairing = pair_up(table, snapshot.source, snapshot.target)
            if pairing.pairs:
                reader = _Reader(snapshot, pairing, {"source": source, "target": target})
                reader.copy(config.thresholds.hash_algorithm, profiled=bool(_PROFILES & set(families)))
                for rule in table.business_rules if "semantic_validation" in families else ():
                    snapshot.breaches[rule.name] = reader.breaches(rule)
    return snapshot


def _on_both(work: Callable[[str], T]) -> dict[str, T]:
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(SIDES, pool.map(work, SIDES), strict=True))


def _write(path: Path, pairs: list[Pair], readings: Sequence[Reading], batches: Iterable[Sequence[pl.Series]]) -> int:
    slots, rows = [pair.slot for pair in pairs], 0
    schema = pl.Schema(dict.fromkeys(slots, pl.String)).to_frame().to_arrow().schema
    with pq.ParquetWriter(path, schema, compression="lz4", use_dictionary=False, write_statistics=False) as writer:
        for batch in batches:
            frame = pl.DataFrame(dict(zip(slots, map(spell, batch, readings), strict=True)))
            writer.write_table(frame.to_arrow())
            rows += frame.height
    return rows


@dataclass
class _Reader:
    snapshot: Snapshot
    pairing: Pairing
    connectors: dict[str, Connector]

    def copy(self, algorithm: str, profiled: bool) -> None:
        wanted = self._buckets_to_read(algorithm, profiled)

        def read(side: str) -> int:
            connector, table, readings = (
                self.connectors[side],
                getattr(self.snapshot, side),
                self.pairing.readings(side),
            )
            if wanted is None or not isinstance(connector, HashingConnector):
                batches = connector.batches(table, readings)
            else:
                batches = (
                    connector.batches_in(table, readings, self._bucket(connector, side), wanted) if wanted else iter(())
                )
            return _write(self.snapshot.file(side), self.pairing.pairs, readings, batches)

        self.snapshot.rows = _on_both(read) | self.snapshot.rows

    def _bucket(self, connector: HashingConnector, side: str) -> str:
        return connector.bucket_of([getattr(pair, side) for pair in self.pairing.identity], BUCKETS)

    def _buckets_to_read(self, algorithm: str, profiled: bool) -> set[int] | None:
        """None is all of both tables."""
        pairing, (source, target) = self.pairing, self.connectors.values()
        # Equal text must mean equal values, and a key must fall in the same bucket on both sides.
        alike = all(pair.source.kind == pair.target.kind for pair in pairing.pairs) and all(
            pair.source.type == pair.target.type or pair.source.kind in ("integer", "text") for pair in pairing.identity
        )
        if type(source) is not type(target) or not isinstance(source, HashingConnector) or not alike:
            return None
        if profiled and pairing.key and not self.snapshot.source.is_unique([pair.source.name for pair in pairing.key]):
            return None  # Only the rows can show whether that key is unique.

        def sums(side: str) -> list[tuple[int, int, int, bool]]:
            connector = self.connectors[side]
            assert isinstance(connector, HashingConnector)
            columns, newest = [getattr(pair, side) for pair in pairing.pairs], getattr(pairing.newest, side, None)
            return connector.bucket_sums(
                getattr(self.snapshot, side), columns, self._bucket(connector, side), algorithm, newest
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

        def ask(side: str, inputs: dict[str, Column]) -> tuple[Path, int]:
            path = self.snapshot.folder / f"rule-{len(self.snapshot.breaches)}-{side}.parquet"
            keys = self.pairing.readings(side, self.pairing.identity)
            batches = self.connectors[side].breaking(
                getattr(self.snapshot, side), keys, expression, target.name, inputs
            )
            return path, _write(path, self.pairing.identity, keys, batches)

        try:
            in_target, count = ask("target", inputs)
        except Exception as error:
            return cause_of(error, *endpoints)
        by_name = {pair.name: pair for pair in self.pairing.pairs}
        pairs = {name: by_name[column.name] for name, column in inputs.items() if column.name in by_name}
        if not count or len(pairs) < len(inputs):
            return Breaches(in_target, None, None)
        try:
            in_source = ask("source", {name: pair.source for name, pair in pairs.items()})[0]
        except Exception as error:  # Then nothing excuses a row that has changed.
            log.debug("The rule %s cannot be asked of the source: %s", rule.name, cause_of(error, *endpoints))
            in_source = None
        return Breaches(in_target, in_source, None if expression.reads_other_rows else list(pairs.values()))


def check_access(config: Config, tables: Iterable[TableConfig]) -> None:
    """What is wrong with the config, or with reaching either database, is told before any row is read."""
    dialect = connector_for(config.target.type).dialect
    for table in (tables := list(tables)):
        for rule in table.business_rules:
            Expression(rule.expression, dialect, f"{table.name}: the business rule {rule.name}")
    with (
        connector_for(config.source.type).opened(config.source, "source") as source,
        connector_for(config.target.type).opened(config.target, "target"),
    ):
        try:
            for table in tables:
                source_table(source, table)
        except ConfigError:
            raise
        except Exception as error:
            raise CouldNotRun(f"The source's tables cannot be listed: {cause_of(error, config.source)}.") from None
