"""Which rejected files still stand: no corrected file has loaded, and no one has dismissed them."""

from collections.abc import Sequence
from typing import TypeVar

from platform_assets.ingestion.load_log import Entry, Load, entries, loads, same_name
from platform_assets.warehouse.session import Session

L = TypeVar("L", Load, Entry)


def unanswered(session: Session, source: str) -> list[Load]:
    """A source's standing rejections."""
    if not (rejected := loads(session, source=source, status="rejected")):
        return []
    standing = {each.load_id for each in standing_rejections(entries(session, [source]))}
    return [load for load in rejected if load.load_id in standing]


def standing_rejections(log: Sequence[L]) -> list[L]:
    """Rejected files that nothing has answered. Tries with the same content count as one, the last."""
    loaded = {(load.source, load.content_sha256): load.load_id for load in log if load.status == "loaded"}
    # A fix that loaded under another name first is a duplicate when it comes under the right one.
    answered: dict[tuple[str, str], int] = {}
    for load in log:
        if load.status in ("loaded", "duplicate"):
            name = (load.source, same_name(load.source_filename))
            when = load.load_id if load.status == "loaded" else loaded.get((load.source, load.content_sha256), 0)
            answered[name] = max(answered.get(name, 0), when)
    tries = {(load.source, load.content_sha256): load for load in log if load.status in ("rejected", "dismissed")}
    return [
        load
        for content, load in tries.items()
        if load.status == "rejected"
        and content not in loaded
        and answered.get((load.source, same_name(load.source_filename)), 0) < load.load_id
    ]
