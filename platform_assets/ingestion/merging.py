"""The part of a load's transaction that concerns its table: audit, then merge."""

import time
from dataclasses import replace

from platform_assets.ingestion import evolution, load_log
from platform_assets.ingestion.audit import failed_audits
from platform_assets.ingestion.load_log import Load
from platform_assets.ingestion.sources import Source, table
from platform_assets.ingestion.staging import Staged
from platform_assets.warehouse.session import Session


def merge(session: Session, source: Source, staged: Staged, load: Load) -> Load:
    """Nothing is written until every test has passed, so a rejection needs no rollback."""
    target, latest = table(source), load_log.latest_standing(session, source.table_name)
    needed = evolution.changes(session, target, latest.grain if latest else None)
    began = time.monotonic()
    with session.stage(target, [staged.rows]) as stage:
        staged_at = time.monotonic()
        # A file with only a header has nothing to audit, and loads no rows.
        has_rows = staged.rows_read > staged.rows_invalid
        rejection = failed_audits(session, source, stage, load.source_filename) if has_rows else None
        audited_at = time.monotonic()
        load = replace(load, stage_seconds=staged_at - began, audit_seconds=audited_at - staged_at)
        if rejection:
            return replace(load, status="rejected", message=rejection)
        evolution.bring_up(session, target, needed)
        before = session.count(session.quote(target.name))
        inserted, updated = session.merge(target, stage)
    return replace(
        load, inserted=inserted, updated=updated, rows_before=before, merge_seconds=time.monotonic() - audited_at
    )
