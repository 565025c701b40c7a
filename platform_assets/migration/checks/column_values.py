"""Stage 2: does each column have NULLs, distinct values and a distribution like the source's?"""

from typing import TYPE_CHECKING

from platform_assets.migration.checks import p_values
from platform_assets.migration.checks.rule import CheckOutput, format_percent, percent, rule
from platform_assets.migration.checks.table_values import null_shifts
from platform_assets.migration.findings import Finding

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison
    from platform_assets.migration.snapshot.pairing import Pair

FAMILY = "column_profiling"

MAX_CATEGORIES = 200
AS_NUMBER = {
    **dict.fromkeys(("number", "real"), "try_cast({} as double)"),
    **dict.fromkeys(("date", "timestamp"), "epoch(try_cast({} as timestamp))"),
}


@rule(FAMILY)
def null_change(table: "Comparison") -> CheckOutput:
    """No column's share of NULLs has fallen by more than null_rate_delta_pct points."""
    return null_shifts(table, rising=False)


@rule(FAMILY)
def cardinality(table: "Comparison") -> CheckOutput:
    """Each column has as many distinct values, within cardinality_change_pct."""
    for pair in table.unequal:
        was, now = table.distinct(pair)
        change = percent(abs(now - was), was)
        if change > table.limits.cardinality_change_pct:
            yield Finding(
                severity="MEDIUM",
                column=pair.name,
                count=now,
                message=f"Its distinct values went from {was:,} to {now:,}, a change of {format_percent(change)}.",
                advice="Fewer points to values that were cut, rounded or merged; more, to rows that the source lacks.",
            )


@rule(FAMILY)
def distribution(table: "Comparison") -> CheckOutput:
    """No column's values have drifted: Kolmogorov-Smirnov for numbers and times, chi-squared for categories."""
    for pair in table.unequal:
        if pair.form in AS_NUMBER:
            test, p_value = "Kolmogorov-Smirnov", _kolmogorov_smirnov(table, pair)
        elif max(table.distinct(pair)) <= MAX_CATEGORIES:
            test, p_value = "chi-squared", _chi_squared(table, pair)
        else:
            continue
        if p_value < table.limits.distribution_drift_pvalue:
            yield Finding(
                severity="MEDIUM",
                column=pair.name,
                message=f"Its values are distributed differently ({test}, p = {p_value:.2g}).",
                advice="Look for a change of unit, time zone or code, or a range of rows that is missing.",
            )


def tallies_of(value: str, source: str = "source", target: str = "target") -> str:
    """SQL for each value `v` but NULL, with its count `s` in the source and `t` in the target."""
    both = f"select {value} as v, true as is_source from {source} union all select {value}, false from {target}"
    return f"select v, count(*) filter (is_source) as s, count(*) filter (not is_source) as t from ({both}) where v is not null group by v"


def _kolmogorov_smirnov(table: "Comparison", pair: "Pair") -> float:
    value = AS_NUMBER[pair.form].format(pair.slot)
    source, target = table.whole("source", pair), table.whole("target", pair)
    n, m = (table.value(f"select count({value}) from {side}") for side in (source, target))
    if not n or not m:
        return 1
    # Each value moves the gap between the two cumulative shares, by whole steps of 1 / (n * m).
    steps = f"select {value} as v, {m}::bigint as step from {source} union all select {value}, {-n} from {target}"
    gap = table.value(
        f"select max(abs(gap)) from (select sum(step) over (order by v) as gap from ({steps}) where v is not null)"
    )
    return p_values.kolmogorov(gap / (n * m) * (n * m / (n + m)) ** 0.5)


def _chi_squared(table: "Comparison", pair: "Pair") -> float:
    query = tallies_of(pair.slot, table.whole("source", pair), table.whole("target", pair))
    tallies = [counts for _, *counts in table.query(query)]
    n, m = sum(s for s, _ in tallies), sum(t for _, t in tallies)
    if len(tallies) < 2 or not n or not m:
        return 1
    statistic = sum((s * m - t * n) ** 2 / (n * m * (s + t)) for s, t in tallies)
    return p_values.chi_squared(statistic, len(tallies) - 1)
