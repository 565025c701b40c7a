"""Which rejected files still stand: no corrected file has loaded, and no one has dismissed them."""

from collections.abc import Sequence
from typing import TypeVar

from platform_assets.ingestion.load.load_log import Load, LoadSummary, loads, same_name, summaries
from platform_assets.ingestion.rejections.evidence import FileEvidence
from platform_assets.warehouse.session import Session

L = TypeVar("L", Load, LoadSummary)


def rejections_of(session: Session, source: str) -> list[Load]:
    """A source's standing rejections."""
    if not (rejected := loads(session, source=source, status="rejected")):
        return []
    standing = {each.load_id for each in unresolved_rejections(summaries(session, [source]))}
    return [load for load in rejected if load.load_id in standing]


def unresolved_rejections(log: Sequence[L]) -> list[L]:
    """Rejected files that nothing has answered. Tries with the same content count as one, the last."""
    tries = {(load.source, load.content_sha256): load for load in log if load.status in ("rejected", "dismissed")}
    loaded = {(load.source, load.content_sha256): load for load in log if load.status == "loaded"}
    candidates = [load for content, load in tries.items() if load.status == "rejected" and content not in loaded]
    if not candidates:
        return []
    answered_before: dict[tuple[str, str], int] = {}
    corrected: set[int] = set()
    for load in log:
        # A fix that loaded under another name first is a duplicate when it comes under the right one.
        fix = loaded.get((load.source, load.content_sha256)) if load.status == "duplicate" else load
        if fix is None or fix.status != "loaded":
            continue
        corrects = FileEvidence.from_json(fix.evidence).corrects
        if corrects is None:
            answered_before[_name(load)] = max(answered_before.get(_name(load), 0), fix.load_id)
        else:
            corrected.update(corrects)
    return [
        load
        for load in candidates
        if load.load_id not in corrected and answered_before.get(_name(load), 0) < load.load_id
    ]


def _name(load: Load | LoadSummary) -> tuple[str, str]:
    return load.source, same_name(load.source_filename)


def name_repeats(rejected: L, log: Sequence[L]) -> bool:
    """Whether other deliveries come under this file's name, so that the name alone does not answer it."""
    namesakes = [load for load in log if load.status in ("loaded", "rejected") and _name(load) == _name(rejected)]
    return FileEvidence.from_json(namesakes[-1].evidence).corrects is not None
