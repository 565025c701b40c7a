"""The part of a load's transaction that concerns its table: plan, audit, then write."""

import time
from contextlib import closing
from dataclasses import replace

import pyarrow.parquet as pq

from platform_assets import telemetry
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of, row_rules_of
from platform_assets.ingestion.load.modes.protocol import Incoming
from platform_assets.ingestion.load.replay.planner import TableReplay, is_all_in_bronze, not_in_bronze
from platform_assets.ingestion.load.table import checks, evolution, unchanged_rows
from platform_assets.ingestion.load.table.evolution import Change
from platform_assets.ingestion.load.table.plan import WritePlan, apply_plan, staged_plan
from platform_assets.ingestion.load.table.samples import Samples
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import table
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.session import Session


def write(
    session: Session,
    lake: LakeFiles,
    source: Source,
    staged: Staged,
    load: Load,
    dry_run: bool = False,
    samples: Samples | None = None,
) -> Load:
    """No row is written until every check has passed, so a rejection needs no rollback.

    A dry_run only counts, and fills in `samples` if they are given.
    """
    mode = mode_of(source)
    load = replace(load, inserted=staged.rows_read - staged.rows_invalid)
    if not mode.has_table:
        return replace(load, deleted=staged.deletes)
    replay = TableReplay(mode.select, row_rules_of(source), source.table_name, session, lake, staged.scratch)
    with telemetry.span("merge") as span, closing(replay):
        load = _write(Incoming(session, source, staged, load, mode, replay), dry_run, samples)
        span.describe(load)
    return load


def _write(incoming: Incoming, dry_run: bool, samples: Samples | None) -> Load:
    session, replay = incoming.session, incoming.replay
    target = table(incoming.source)
    began = time.monotonic()
    rejection = checks.unfit_values(incoming)
    if rejection:
        return _rejected(incoming.load, rejection)
    latest = load_log.latest_active(session, target.name)
    needed = evolution.changes(session, target, replay.rules, latest)
    if needed is not None:
        incoming.load = replace(incoming.load, rows_before=session.count(session.name_of(target)))
    plan = incoming.mode.plan(incoming)
    if plan.rejection:
        return _rejected(incoming.load, plan.rejection)
    rebuild = _plan_rebuild(incoming, latest, needed or []) if latest else None
    if needed is not None or dry_run:
        return _write_via_stage(incoming, plan, rebuild, needed or [], dry_run, began, samples)

    session.drop(target.name, target.schema)
    session.create(target)  # This comes before the audit, which may compare the file with the table.
    if incoming.source.audit_query or rebuild:
        load = _write_via_stage(incoming, plan, rebuild, [], dry_run, began)
        if load.status == "rejected":
            session.drop(target.name, target.schema)
        return load
    assert plan.rows
    session.fill(target, [plan.rows])  # With nothing to audit or compare, a stage would only double the work.
    load = replace(
        incoming.load, inserted=_count_rows(plan), replaced=plan.replaced, message="\n".join(plan.notes) or None
    )
    return replace(load, merge_seconds=time.monotonic() - began)


def _count_rows(plan: WritePlan) -> int:
    return int(pq.read_metadata(plan.rows).num_rows) if plan.rows else 0


def _plan_rebuild(incoming: Incoming, latest: Load, needed: list[Change]) -> WritePlan | None:
    """If the table is not what its earlier loads give under today's rules, returns the plan that makes it so."""
    replay, rules = incoming.replay, incoming.replay.rules
    earlier = rules.as_of(latest)
    is_empty = not incoming.load.rows_before
    gains_lineage = rules.lineage and (not earlier.lineage or any(change.is_lineage for change in needed))
    if is_empty and incoming.mode.refills_table:
        plan = replay.plan_rebuild(incoming.active)
        return replace(plan, notes=("since it was empty or gone",)) if _count_rows(plan) else None
    if is_empty or (earlier.mode == rules.mode and not gains_lineage):
        return None
    if not is_all_in_bronze(rules, incoming.log):
        raise not_in_bronze(replay.table_name, "Restore the source's options, or give it a new table_name.")
    reason = "to fill its lineage columns" if gains_lineage else f"with their rows taken as {rules.describe()}"
    return replace(replay.plan_rebuild(incoming.active), notes=(reason,))


def _write_via_stage(
    incoming: Incoming,
    plan: WritePlan,
    rebuild: WritePlan | None,
    needed: list[Change],
    dry_run: bool,
    began: float,
    samples: Samples | None = None,
) -> Load:
    session, load, target = incoming.session, incoming.load, table(incoming.source)
    is_empty = not load.rows_before and (dry_run or not rebuild)
    if not needed and not rebuild:
        plan = unchanged_rows.leave_out(session, target, plan, load.rows_before, incoming.staged.scratch)
    with staged_plan(session, target, plan, is_empty) as staged:
        staged_at = time.monotonic()
        with telemetry.span("audit") as span:
            rejection = checks.audit(incoming, plan, staged)
            span.set(status="rejected" if rejection else "done")
        audited_at = time.monotonic()
        load = replace(load, stage_seconds=staged_at - began, audit_seconds=audited_at - staged_at)
        deleted = 0 if rejection else staged.count_deletions()
        rejection = rejection or checks.delete_share(load, plan, deleted)
        if rejection:
            return _rejected(load, rejection)
        if dry_run:
            counts = staged.preview(deleted, is_empty)
            if samples:
                samples.take(staged, counts, is_empty)
        else:
            for change in needed:
                session.alter(target.name, change.before, change.after, target.schema)
            if rebuild:
                apply_plan(session, target, rebuild)
                deleted = staged.count_deletions()
            counts = staged.apply(deleted)
    notes = [*plan.notes, *(change.message(session, dry_run) for change in needed)]
    if rebuild:
        notes.append(
            f"The table {'would be' if dry_run else 'was'} rebuilt from its earlier loads first, {rebuild.notes[0]}."
        )
    load = replace(
        load, inserted=counts.inserted, updated=counts.updated, deleted=counts.deleted, replaced=plan.replaced
    )
    return replace(load, merge_seconds=time.monotonic() - audited_at, message="\n".join(notes) or None)


def _rejected(load: Load, message: str) -> Load:
    return replace(load, status="rejected", message=message, inserted=0)
