"""Whether Slack is notified of a run's end, and the message. It holds counts and names, and no value from a row."""

from collections import Counter
from typing import TYPE_CHECKING

from platform_assets.core.wording import counted, printable
from platform_assets.migration.findings import Severity

if TYPE_CHECKING:
    from platform_assets.migration.run.record import Run

SHOWN = 15


def alert(run: "Run", alert_on: tuple[Severity, ...]) -> str | None:
    """A check that could not run counts as HIGH."""
    found = [each for each in run.findings if each.severity in alert_on and not each.waived]
    errors = run.errors if "HIGH" in alert_on else []
    if not found and not errors:
        return None
    tally = ", ".join(f"{number:,} {severity}" for severity, number in Counter(each.severity for each in found).items())
    lines = [tally] if tally else []
    for finding in found[:SHOWN]:
        severity = f"{finding.severity} (accepted)" if run.accepted_by(finding) else finding.severity
        count = f": {finding.count:,}" if finding.count else ""
        lines.append(printable(f"{severity} {finding.rule} in {finding.place}{count}"))
    if errors:
        lines.append(f"{counted(len(errors), 'check')} could not run.")
    return "\n".join(lines)
