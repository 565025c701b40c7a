"""Deletes old files from the archive. Figures and undo rest on bronze and the load log, which are never pruned."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from platform_assets.core.retention import Pruned
from platform_assets.ingestion.dlq.dead_letters import OPEN
from platform_assets.ingestion.inbox import late_writes
from platform_assets.ingestion.load import load_log, log_schema
from platform_assets.ingestion.load.commit import recovery
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import source_lock
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.load.verification import bronze_check
from platform_assets.ingestion.rejections.unresolved import unresolved_rejections
from platform_assets.storage.locks import distributed_lock


def prune_archive(stores: Stores, before: datetime, dry_run: bool) -> Pruned:
    """Covers loaded, duplicate and rejected files. A file that the load log does not name is never touched."""
    pruned = Pruned()
    with stores.warehouse.reading() as session:
        has_log = bool(session.columns(log_schema.LOG.name))
        sources = session.execute(f"select distinct source from {log_schema.LOG.name}") if has_log else []
    for (source,) in sorted(sources):
        stores.warehouse.release()
        with distributed_lock(stores.project, source_lock(source)) as scratch:
            _prune_source(stores, source, before.astimezone(UTC).replace(tzinfo=None), dry_run, scratch, pruned)
    return pruned


def _prune_source(stores: Stores, source: str, before: datetime, dry_run: bool, scratch: Path, pruned: Pruned) -> None:
    if source in recovery.interrupted(stores):
        return  # Recovery may need the archive to tell how far a load got.
    with stores.warehouse.reading() as session:
        log = load_log.loads(session, [source])
        with_open_rows = session.execute(f"select distinct load_id from {OPEN.name} where source = ?", [source])
    stores.warehouse.release()
    in_use = {load_id: "have open bad rows" for (load_id,) in with_open_rows}
    in_use |= {load.load_id: "are rejected and unresolved" for load in unresolved_rejections(log)}
    with_bronze = defaultdict(list)
    for load in log:
        if load.bronze_path:
            with_bronze[load.content_sha256].append(load)

    # The name of a deleted file is free for a later one.
    latest = {load.kept_path: load for load in log if load.kept_path}
    for location, load in latest.items():
        if not load.finished_at or max(load.finished_at, load.undone_at or load.finished_at) >= before:
            continue
        folder, name = stores.folders.split(location)
        file = folder.stat(name)
        if not file:
            continue
        reason = in_use.get(load.load_id) or _damage(stores, load, with_bronze[load.content_sha256], scratch)
        if reason:
            pruned.keep(reason)
            continue
        pruned.removed += 1
        if not dry_run:
            folder.delete(file)
            _record_removal(stores, load)


def _damage(stores: Stores, load: Load, originals: Sequence[Load], scratch: Path) -> str | None:
    """Why the file may be the only copy of some rows.

    `originals` are the loads of the same content. An undone one counts, since earlier versions are explained from it.
    """
    with TemporaryDirectory(dir=scratch) as download:
        if not stores.folders.has_content(str(load.kept_path), load, Path(download)):
            return "have changed since they were read"
    if not all(bronze_check.is_whole(stores.lake, each) for each in originals):
        return "have lost their bronze file"
    return None


def _record_removal(stores: Stores, load: Load) -> None:
    late_writes.forget(stores.state, str(load.kept_path))
    note = f"Its file was deleted on {load_log.now():%Y-%m-%d}, under retention.archive_days."
    with stores.warehouse.writing() as session:
        load_log.record_move(session, replace(load, kept_path=None, message=f"{load.message or ''}\n{note}".strip()))
