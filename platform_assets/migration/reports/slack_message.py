"""Whether a run's end is told to Slack, and in what words. They hold counts and names, and no value from a row."""

from collections import Counter
from typing import TYPE_CHECKING

from platform_assets.core.wording import counted, printable
from platform_assets.migration.findings import Severity

if TYPE_CHECKING:
    from platform_assets.migration.run.record import Run

SHOWN = 15


def alert(run: "Run", alert_on: tuple[Severity, ...]) -> str | None:
    """A check that could not run counts as HIGH."""
    found = [each for each in run.findings if each.severity in alert_on]
    errors = run.errors if "HIGH" in alert_on else []
    if not found and not errors:
        return None
    tally = ", ".join(f"{number:,} {severity}" for severity, number in Counter(each.severity for each in found).items())
    lines = [
        f"{each.severity}{' (accepted)' * bool(run.accepted_by(each))} {each.rule} in {each.table}{f'.{each.column}' * bool(each.column)}"
        + (f": {each.count:,}" if each.count else "")
        for each in found[:SHOWN]
    ]
    return "\n".join(
        filter(None, [tally, *map(printable, lines), f"{counted(len(errors), 'check')} could not run." * bool(errors)])
    )
