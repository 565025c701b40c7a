"""Reads and formats the parts of the JSON report that several sections show."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

from platform_assets.core.wording import listed
from platform_assets.migration.findings import DATABASE, RANK

Document = dict[str, Any]
Part = dict[str, Any]
KINDS = {"missing_rows": "missing", "extra_rows": "extra", "duplicate_rows": "duplicated", "cell_values": "changed"}


def findings(document: Document) -> list[Part]:
    """Unresolved findings come first, by severity. Tables alternate, so that one cannot fill a list that is cut."""
    seen: Counter[tuple[str, str]] = Counter()
    found = []
    for family, agent in document["agents"].items():
        for finding in agent["failures"]:
            group = finding["table"], finding["severity"]
            found.append(finding | {"family": family, "position_in_table": seen[group]})
            seen[group] += 1
    return sorted(found, key=_priority)


def is_resolved(finding: Part) -> bool:
    return bool(finding["accepted_by"] or finding.get("waived"))


def _priority(finding: Part) -> tuple[bool, int, int, int]:
    return is_resolved(finding), -RANK[finding["severity"]], finding["position_in_table"], -(finding["count"] or 0)


def causes(document: Document) -> list[Part]:
    return document.get("causes") or []


def location(part: Part) -> str:
    if part["table"] == DATABASE:
        return part.get("column") or DATABASE
    return ".".join(filter(None, (part["table"], part.get("column"))))


def locations(cause: Part, limit: int) -> str:
    return listed([f"{location(each)} ({each['count']:,})" for each in cause["places"]], limit)


def titled(name: str) -> str:
    return name.replace("_", " ").capitalize()


def format_timestamp(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def sign_off(document: Document) -> str:
    decision = document["human_review_decision"]
    if not decision:
        if document["awaits_decision"]:
            return "No sign-off was given. This run is waiting for one."
        return "No sign-off was given."
    warning = ""
    if decision["lapsed"]:
        warning = f"The last approval has lapsed: {decision['lapsed']}. "
    elif document["awaits_decision"]:
        warning = "A new decision is due: the unresolved findings are not covered by this one. "
    summary = (
        f"{titled(decision['decision'])} by {decision['approved_by']} on {format_timestamp(decision['timestamp'])}."
    )
    if decision.get("authenticated") is False:
        summary += " No key was used."
    return f"{warning}{summary} Reason: {decision['reason'] or 'none was given.'}"
