"""The checks that every metric's gold has. A run and a sensor report the same result for the same state."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import dagster as dg

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.defs.metrics.names import Names, step_of
from platform_assets.defs.metrics.partitions import CONSOLE, describe_gap, exact
from platform_assets.defs.metrics.recorded import last_metadata
from platform_assets.defs.steps import cut_table, table
from platform_assets.metrics.gold import restating
from platform_assets.metrics.gold.restating import Withheld
from platform_assets.metrics.metric import MetricSpec

NOT_HELD, ALL_COUNTED, UP_TO_DATE = "not_held", "all_events_counted", "restated_as_due"
DESCRIPTIONS = {
    NOT_HELD: "Every source is in, and silver is current and sound.",
    ALL_COUNTED: "No row of its sources waits in the DLQ or the inbox.",
    UP_TO_DATE: "No published day is withheld from restating.",
}
_EVERY_GAP = "every_gap"


def not_held(reasons: list[str], page: str) -> dg.AssetCheckResult:
    metadata = {"held_because": table([{"reason": each} for each in reasons]), CONSOLE: dg.MetadataValue.url(page)}
    return dg.AssetCheckResult(check_name=NOT_HELD, passed=not reasons, metadata=metadata if reasons else {})


def all_counted(missing: list[str], links: ConsoleLinks) -> dg.AssetCheckResult:
    metadata = {"missing": table([{"what": each} for each in missing]), CONSOLE: dg.MetadataValue.url(links.files())}
    return _warning(ALL_COUNTED, not missing, metadata)


def up_to_date(spec: MetricSpec, days: Mapping[date, Withheld], links: ConsoleLinks) -> dg.AssetCheckResult:
    if not days:
        return _warning(UP_TO_DATE, True, {})
    names, page = Names(spec.naming.metric), links.review(spec.naming.metric)
    rows = [
        {
            "date": day,
            "why": each.why,
            "published": exact(each.published.figures.totals),
            "silver": exact(each.current.totals),
            "gap": exact(each.gap),
        }
        for day, each in sorted(days.items(), reverse=True)
    ]
    metadata = {
        "summary": " ".join(restating.describe_gaps(spec.naming, days)),
        **cut_table("days", rows, page),
        _EVERY_GAP: dg.MetadataValue.json({day.isoformat(): describe_gap(each) for day, each in days.items()}),
        CONSOLE: dg.MetadataValue.url(page),
    }
    if restating.to_review(days):
        config = f"approve: '{restating.change_id(days)}'\n      approved_by: ''\n      approval_reason: ''"
        metadata["to_approve"] = dg.MetadataValue.md(
            f"Approve it in the console, or launch `{names.gold_job}` for any published day, with:\n\n"
            f"```yaml\nops:\n  {step_of(names.gold)}:\n    config:\n      {config}\n```"
        )
    return _warning(UP_TO_DATE, False, metadata)


def gaps_shown(instance: dg.DagsterInstance, names: Names) -> dict[date, str]:
    """What each partition that was withheld at the last run says of its change."""
    gaps = last_metadata(instance, dg.AssetCheckKey(names.gold, UP_TO_DATE)).get(_EVERY_GAP, {})
    return {date.fromisoformat(day): text for day, text in gaps.items()}


def _warning(name: str, passed: bool, metadata: dict[str, Any]) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(check_name=name, passed=passed, severity=dg.AssetCheckSeverity.WARN, metadata=metadata)
