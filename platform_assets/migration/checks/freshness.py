"""Stage 4: is the target up to date?"""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from platform_assets.migration.checks.rule import CheckOutput, rule
from platform_assets.migration.diff.lag import as_timestamp
from platform_assets.migration.findings import Finding

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison
    from platform_assets.migration.snapshot.pairing import Pair

IS_A_TIME = "isfinite(v) and year(v) between 1 and 9999"


def latest(table: "Comparison", column: "Pair") -> tuple[datetime | None, datetime | None]:
    """The latest timestamp in the source and in the target. Infinity, and text that is no timestamp, are ignored."""
    newest = f"select max(v) from (select {as_timestamp(column.slot)} as v from {{}}) where {IS_A_TIME}"
    source, target = (table.value(newest.format(table.whole(side, column))) for side in ("source", "target"))
    return source, target


def oldest_waiting(
    table: "Comparison", column: "Pair", source: datetime, target: datetime
) -> tuple[datetime, timedelta]:
    """The source's first change after the target's latest, and its age in whole seconds when the snapshot was taken.

    `source` and `target` are each side's latest, and the source's is the later. The table may have been idle in between.
    """
    times = f"select {as_timestamp(column.slot)} as v from {table.whole('source', column)}"
    oldest: datetime = table.value(f"select min(v) from ({times}) where v > ?", target)
    now = max(table.snapshot.taken_at.replace(tzinfo=None), source)  # The source's clock may be ahead of ours.
    return oldest, timedelta(seconds=int((now - oldest).total_seconds()))


@rule("freshness")
def fresh(table: "Comparison") -> CheckOutput:
    """The target's latest row is within sla_freshness_hours of the source's."""
    hours, column = table.table.sla_freshness_hours or 0, table.pairing.timestamp
    if not column:
        named = table.table.timestamp_column
        why = f"{named} is not a compared column" if named else "no column tells when a row was written"
        yield Finding(
            severity="MEDIUM",
            message=f"Freshness is unknown: {why}.",
            advice="Name that column in timestamp_column.",
        )
        return
    source, target = latest(table, column)
    allowed = timedelta(hours=float(hours))
    if not source or not target:
        message = f"Freshness is unknown: the {'target' if source else 'source'} has no time in it."
        yield Finding(
            severity="MEDIUM",
            column=column.name,
            message=message,
            advice="Fill it, or name another in timestamp_column.",
        )
    elif source - target > allowed and oldest_waiting(table, column, source, target)[1] > allowed:
        yield Finding(
            severity="HIGH",
            column=column.name,
            message=f"The target is {source - target} behind, and the SLA is {hours} h: its latest is {target}, and the source's {source}.",
            advice="Copy what has changed since.",
        )
    elif datetime.now(UTC).replace(tzinfo=None) - source > allowed:
        yield f"The source itself has had no new {column.name} since {source}, and the target has kept up with that."
