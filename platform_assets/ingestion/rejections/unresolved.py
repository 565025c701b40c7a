"""Finds the unresolved rejections: no corrected file has loaded, and no one has dismissed them."""

from collections.abc import Sequence
from typing import TypeVar

from platform_assets.ingestion.load.load_log import Load, LoadSummary, loads, summaries
from platform_assets.ingestion.load.namesakes import normalized_name
from platform_assets.ingestion.rejections.evidence import FileEvidence
from platform_assets.warehouse.session import Session

L = TypeVar("L", Load, LoadSummary)


def rejections_of(session: Session, source: str) -> list[Load]:
    """Returns one source's unresolved rejections."""
    rejected = loads(session, source=source, status="rejected")
    if not rejected:
        return []
    unresolved_ids = {each.load_id for each in unresolved_rejections(summaries(session, [source]))}
    return [load for load in rejected if load.load_id in unresolved_ids]


def unresolved_rejections(log: Sequence[L]) -> list[L]:
    """Returns the rejected files that nothing has resolved. Of attempts with the same content, only the last counts."""
    attempts = {(load.source, load.content_sha256): load for load in log if load.status in ("rejected", "dismissed")}
    loaded = {(load.source, load.content_sha256): load for load in log if load.status == "loaded"}
    candidates = [load for content, load in attempts.items() if load.status == "rejected" and content not in loaded]
    if not candidates:
        return []
    resolved_before: dict[tuple[str, str], int] = {}
    corrected: set[int] = set()
    for load in log:
        # A fix that loaded under another name first is a duplicate when it comes under the right one.
        fix = loaded.get((load.source, load.content_sha256)) if load.status == "duplicate" else load
        if fix is None or fix.status != "loaded":
            continue
        corrects = FileEvidence.from_json(fix.evidence).corrects
        if corrects is None:
            resolved_before[_name(load)] = max(resolved_before.get(_name(load), 0), fix.load_id)
        else:
            corrected.update(corrects)
    return [
        load
        for load in candidates
        if load.load_id not in corrected and resolved_before.get(_name(load), 0) < load.load_id
    ]


def _name(load: Load | LoadSummary) -> tuple[str, str]:
    return load.source, normalized_name(load.source_filename)


def name_repeats(rejected: L, log: Sequence[L]) -> bool:
    """Whether other deliveries come under this file's name, so that the name alone does not mark a correction."""
    namesakes = [load for load in log if load.status in ("loaded", "rejected") and _name(load) == _name(rejected)]
    return FileEvidence.from_json(namesakes[-1].evidence).corrects is not None
