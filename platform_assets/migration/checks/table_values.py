"""Stage 1: has the table gained NULLs, or left its usual size?"""

from decimal import Decimal
from statistics import median_low
from typing import TYPE_CHECKING

from platform_assets.core.wording import counted
from platform_assets.migration.checks.rule import CheckOutput, format_percent, percent, rule
from platform_assets.migration.findings import Finding

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison

FAMILY = "table_profiling"


def null_shifts(table: "Comparison", rising: bool) -> CheckOutput:
    rows, allowed = table.snapshot.rows, table.limits.null_rate_delta_pct
    if not all(rows.values()):
        return
    for pair, in_source, in_target in table.nulls:
        was, now = percent(in_source, rows["source"]), percent(in_target, rows["target"])
        if (now - was if rising else was - now) > allowed:
            yield Finding(
                severity="MEDIUM",
                column=pair.name,
                count=in_target,
                message=f"NULL in {format_percent(was)} of the source's rows and {format_percent(now)} of the target's.",
                advice="Look for values that failed to convert."
                if rising
                else "Look for a default that replaced NULL.",
            )


@rule(FAMILY)
def null_rates(table: "Comparison") -> CheckOutput:
    """No column's share of NULLs has risen by more than null_rate_delta_pct points."""
    return null_shifts(table, rising=True)


@rule(FAMILY)
def volume(table: "Comparison") -> CheckOutput:
    """The target's size is within volume_baseline_pct of its usual size in earlier runs."""
    if not table.earlier_rows:
        yield "No earlier run has found both sides the same size, so there is no baseline yet."
        return
    usual, now = median_low(table.earlier_rows), table.snapshot.rows["target"]
    change = percent(Decimal(abs(now - usual)), usual)
    if change > table.limits.volume_baseline_pct:
        yield Finding(
            severity="MEDIUM" if now < usual else "LOW",
            count=now,
            message=f"The target has {counted(now, 'row')}, {format_percent(change)} {'under' if now < usual else 'over'} the {usual:,} of earlier runs.",
            advice="If the source has changed as much, check that it is the right database, and whole.",
        )
