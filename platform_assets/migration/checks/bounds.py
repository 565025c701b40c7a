"""Decides, from the buckets that differ, which columns the checks need of the others.

The rows that were left in the servers are the same on both sides, so they can move a statistic only so far. A column is
settled if no profile can have a finding on it, whatever those rows hold. Any other is copied whole, and checked as ever.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from platform_assets.migration.checks import p_values
from platform_assets.migration.checks.column_values import AS_NUMBER, MAX_CATEGORIES, tallies_of
from platform_assets.migration.checks.freshness import IS_A_TIME
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.diff.causes import MIN_RANGE_LENGTH
from platform_assets.migration.diff.lag import as_timestamp
from platform_assets.migration.snapshot.pairing import Pair
from platform_assets.migration.snapshot.table_snapshot import SIDES, ColumnChoice, Snapshot

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# A bound on a p-value must clear the limit by this factor, which is far more than any rounding of floats.
_MARGIN = 1.001


def choose_columns(config: Config, database: "DuckDBPyConnection", snapshot: Snapshot) -> ColumnChoice:
    assert snapshot.pairing
    part, pairing = _Part(config, database, snapshot), snapshot.pairing
    settled = [pair for pair in pairing.pairs if part.is_settled(pair)]
    needed = [pair for pair in pairing.pairs if pair not in settled or part.generates_other_than_integers(pair)]
    if pairing.key and part.needs_every_key(pairing.key):
        needed += pairing.key
    if pairing.timestamp and not part.holds_latest(pairing.timestamp):
        needed.append(pairing.timestamp)
    return ColumnChoice([pair for pair in pairing.pairs if pair in needed], settled)


@dataclass(frozen=True)
class _Part:
    """The copied buckets of both sides."""

    config: Config
    database: "DuckDBPyConnection"
    snapshot: Snapshot

    def _row(self, sql: str) -> tuple[Any, ...]:
        return self.database.execute(sql).fetchall()[0]

    def is_settled(self, pair: Pair) -> bool:
        # By their digests, so that wide values need not be held.
        tallies = tallies_of(f"md5_number({pair.slot})")
        was, now, lost, gained = self._row(
            f"select count(*) filter (s > 0), count(*) filter (t > 0), count(*) filter (t = 0), count(*) filter (s = 0) from ({tallies})"
        )
        if gained and pair.form in ("text", "trimmed"):
            return False  # The checks of patterns look for a new value among all of the source's.
        # At most these values are lost or gained in the whole column, which has at least as many distinct ones.
        if max(lost, gained) * 100 > self.config.limits.cardinality_change_pct * was:
            return False
        if pair.form in AS_NUMBER:
            p_value = self._lowest_kolmogorov(AS_NUMBER[pair.form].format(pair.slot))
        else:
            p_value = 1 if max(was, now) > MAX_CATEGORIES else self._lowest_chi_squared(tallies)
        is_alike = p_value >= min(1, float(self.config.limits.distribution_drift_pvalue) * _MARGIN)
        return is_alike and self._keeps_null_rate(pair)

    def _keeps_null_rate(self, pair: Pair) -> bool:
        """The shift is linear in the shared rows' NULLs, so it is greatest if they have none, or nothing else."""
        counts = f"select count(*), count(*) - count({pair.slot}) from {{}}"
        (copied, was), (_, now) = (self._row(counts.format(side)) for side in SIDES)
        n, m = (self.snapshot.rows[side] for side in SIDES)
        shift = max(abs(Fraction(was + nulls, n) - Fraction(now + nulls, m)) for nulls in (0, n - copied))
        return not shift or shift * 100 < Fraction(self.config.limits.null_rate_delta_pct)

    def _lowest_kolmogorov(self, value: str) -> float:
        """With k values on both sides and at most d more on each, the gap is at most d / (k + d)."""
        k, d = self._row(
            f"select sum(least(s, t)), greatest(sum(s - least(s, t)), sum(t - least(s, t))) from ({tallies_of(value)})"
        )
        return p_values.kolmogorov(d / (2 * (k + d)) ** 0.5) if d else 1

    def _lowest_chi_squared(self, query: str) -> float:
        """The statistic is subadditive, so the copied rows' share of it and the shared rows' are bounded apart.

        The first is convex in the ratio of the sides' sizes, which lies between the copied rows' own and 1. More
        categories only raise the p-value.
        """
        tallies = [counts for _, *counts in self.database.execute(query).fetchall()]
        n, m = sum(s for s, _ in tallies), sum(t for _, t in tallies)
        if not n or not m:
            return 1 if n == m else 0
        of_copied = max(sum((s * ratio - t) ** 2 / (ratio * (s + t)) for s, t in tallies) for ratio in (m / n, 1))
        of_shared = (m - n) ** 2 / (2 * max(n, m))
        return p_values.chi_squared(of_copied + of_shared, max(1, len(tallies) - 1))

    def needs_every_key(self, key: list[Pair]) -> bool:
        """To find those that are repeated or NULL, to tell lag by the highest, or to name a range of missing ones."""
        if not self.snapshot.target_enforces_key:
            return True
        keys = f"[{', '.join(pair.slot for pair in key)}]"
        (missing,) = self._row(f"select coalesce(sum(s - least(s, t)), 0) from ({tallies_of(keys)})")
        return bool(missing >= MIN_RANGE_LENGTH or (missing and self.config.validation_mode == "live_sync"))

    def holds_latest(self, column: Pair) -> bool:
        """The bucket with a side's greatest value was copied. That is its latest time, unless it is text or infinity."""
        if not {column.source.kind, column.target.kind} <= {"date", "timestamp"}:
            return False
        times = f"select {as_timestamp(column.slot)} as v from {{}} where {column.slot} is not null"
        others = f"select count(*) from ({times}) where ({IS_A_TIME}) is not true"
        return not any(self._row(others.format(side))[0] for side in SIDES)

    def generates_other_than_integers(self, pair: Pair) -> bool:
        """A repair moves a generator past every key, and the server gives the range only of integers."""
        structure = self.snapshot.structures.get("target")
        column = structure and structure.column(pair.name)
        return bool(column and column.generator) and pair.target.kind != "integer"
