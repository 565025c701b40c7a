"""Shows what undoing a load would do. Nothing is written but scratch files outside the project."""

import tempfile
from dataclasses import replace
from pathlib import Path

from platform_assets.ingestion.dlq.appended_rows import failed_corrections
from platform_assets.ingestion.dlq.dead_letters import OPEN, RESOLVED
from platform_assets.ingestion.dlq.reopening import reopened_by_undoing
from platform_assets.ingestion.load import load_log, undo
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.load.previews import UndoEffects
from platform_assets.ingestion.load.table.plan import staged_plan
from platform_assets.ingestion.sources.source import Source
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.session import Session


def try_undo(session: Session, lake: LakeFiles, source: Source, load: Load) -> UndoEffects:
    log = load_log.loads(session, [load.source])
    note = undo.export_note(source, load, log)
    closed = session.count(f"{OPEN.name} where load_id = {load.load_id}")
    if source.append and load.status == "loaded":
        closed += len(failed_corrections(session, load.source, [load.load_id]).get(load.load_id, []))
    effects = UndoEffects(
        bad_rows_closed=closed,
        bad_rows_reopened=session.count(f"{RESOLVED.name} where {reopened_by_undoing(load)}"),
        notes=[note] if note else [],
    )
    if load.status == "rejected":
        return effects
    if not mode_of(source).has_table:
        return replace(effects, events_withdrawn=load.rows_read - load.rows_invalid)
    lake.refresh(f"bronze/{load.source}/")
    with tempfile.TemporaryDirectory() as scratch:
        revert = undo.plan_revert(session, lake, source, load, log, Path(scratch))
        if revert is None:
            return effects
        with staged_plan(session, revert.table, revert.plan) as staged:
            counts = staged.preview(staged.count_deletions(), is_empty=False)
            effects.samples.take(staged, counts, is_empty=False)
    return replace(
        effects, restored=counts.inserted + counts.updated, changed_back=counts.updated, deleted=counts.deleted
    )
