"""The part of a load's transaction that concerns its table: audit, then merge."""

import time
from dataclasses import replace

import polars as pl

from platform_assets import telemetry
from platform_assets.ingestion import evolution, replacement
from platform_assets.ingestion.audit import failed_audits
from platform_assets.ingestion.evolution import Change
from platform_assets.ingestion.load_log import Load
from platform_assets.ingestion.sources import Source, table
from platform_assets.ingestion.staging import Staged
from platform_assets.ingestion.validation.rows import LINE
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session


@telemetry.traced("merge")
def merge(session: Session, source: Source, staged: Staged, load: Load, trial: bool = False) -> Load:
    """No row is written until every test has passed, so a rejection needs no rollback. A trial only counts."""
    target = table(source)
    if rejection := _unfit(session, target, staged, load.source_filename):
        return replace(load, status="rejected", message=rejection)
    load = replace(load, inserted=staged.rows_read - staged.rows_invalid)
    if (needed := evolution.changes(session, target)) is not None:
        load = replace(load, rows_before=session.count(session.quote(target.name)))
    if needed is not None or trial:
        return _through_a_stage(session, source, staged, load, needed or [], trial)

    session.drop(target.name)
    session.create(target)  # Before the audit, which may compare the file with it.
    if source.audit_query:
        if (load := _through_a_stage(session, source, staged, load, [], trial)).status == "rejected":
            session.drop(target.name)
        return load
    began = time.monotonic()
    session.fill(target, [staged.rows])  # With nothing to audit or compare, a stage would only double the work.
    return replace(load, replaced=replacement.is_whole(source, staged), merge_seconds=time.monotonic() - began)


def _through_a_stage(
    session: Session, source: Source, staged: Staged, load: Load, needed: list[Change], trial: bool
) -> Load:
    target, file, began = table(source), load.source_filename, time.monotonic()
    with (
        session.stage(target, [staged.rows]) as stage,
        replacement.planned(session, source, staged, stage, file, load.rows_before) as deletion,
    ):
        staged_at = time.monotonic()
        # A file with only a header has nothing to audit, and loads no rows.
        with telemetry.span("audit") as span:
            rejection = failed_audits(session, source, stage, file) if load.inserted else None
            span.set(status="rejected" if rejection else "done")
        audited_at = time.monotonic()
        load = replace(load, stage_seconds=staged_at - began, audit_seconds=audited_at - staged_at)
        if rejection := rejection or deletion.rejection:
            return replace(load, status="rejected", message=rejection, inserted=0)
        if trial:
            inserted, updated = session.compare(target, stage) if load.rows_before else (load.inserted, 0)
        else:
            for change in needed:
                session.alter(target.name, change.before, change.after)
            if deletion.rows:
                session.execute(deletion.statement)
            inserted, updated = session.merge(target, stage)
    said = [deletion.note, *(change.told(session, trial) for change in needed)]
    load = replace(load, inserted=inserted, updated=updated, deleted=deletion.rows, replaced=deletion.replaces)
    return replace(load, merge_seconds=time.monotonic() - audited_at, message="\n".join(filter(None, said)) or None)


def _unfit(session: Session, target: Table, staged: Staged, file: str) -> str | None:
    if not (tests := list(session.unfit(target))):
        return None
    firsts = [pl.col(LINE).filter(test).min().alias(str(at)) for at, (test, _) in enumerate(tests)]
    lines = scan(staged.rows).select(firsts).collect(engine="streaming").row(0)
    found = [f"{file}, row {line}: {reason}." for line, (_, reason) in zip(lines, tests, strict=True) if line]
    return f"{' '.join(found)} Correct the file and send it again." if found else None
