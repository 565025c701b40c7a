"""What several sections read from the report's document."""

from datetime import UTC, datetime
from itertools import count
from typing import Any

from platform_assets.core.wording import listed
from platform_assets.migration.findings import RANK

Document = dict[str, Any]
Part = dict[str, Any]
KINDS = {"missing_rows": "missing", "extra_rows": "extra", "duplicate_rows": "duplicated", "cell_values": "changed"}


def findings(document: Document) -> list[Part]:
    """Those that stand come first, the worst first. Tables take turns, so that one cannot fill a list that is cut."""
    turns: dict[tuple[str, str], count[int]] = {}
    found = [
        each | {"family": family, "turn": next(turns.setdefault((each["table"], each["severity"]), count()))}
        for family, agent in document["agents"].items()
        for each in agent["failures"]
    ]
    return sorted(found, key=lambda f: (bool(f["accepted_by"]), -RANK[f["severity"]], f["turn"], -(f["count"] or 0)))


def causes(document: Document) -> list[Part]:
    return document.get("causes") or []


def place(part: Part) -> str:
    return ".".join(filter(None, (part["table"], part.get("column"))))


def places(cause: Part, limit: int) -> str:
    return listed([f"{place(each)} ({each['count']:,})" for each in cause["places"]], limit)


def titled(name: str) -> str:
    return name.replace("_", " ").capitalize()


def moment(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def sign_off(document: Document) -> str:
    if not (decision := document["human_review_decision"]):
        return "No sign-off was given." + " This run is waiting for one." * bool(document["awaits_decision"])
    lapsed = f"The last approval has lapsed: {decision['lapsed']}. " if decision["lapsed"] else ""
    given = f"{titled(decision['decision'])} by {decision['approved_by']} on {moment(decision['timestamp'])}."
    if document["awaits_decision"] and not lapsed:
        lapsed = "A new decision is due: the findings that stand are not covered by this one. "
    return f"{lapsed}{given} Reason: {decision['reason'] or 'none was given.'}"
