"""The part of a load's transaction that concerns its table: plan, audit, then write."""

import time
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import polars as pl
import pyarrow.parquet as pq

from platform_assets import telemetry
from platform_assets.core.wording import counted
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of, row_rules_of
from platform_assets.ingestion.load.modes.protocol import Incoming
from platform_assets.ingestion.load.replay.planner import Replay, is_all_in_bronze, not_in_bronze
from platform_assets.ingestion.load.table import evolution
from platform_assets.ingestion.load.table.audit import failed_audits
from platform_assets.ingestion.load.table.evolution import Change
from platform_assets.ingestion.load.table.plan import Plan, StagedPlan, carry_out, staged_plan
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import model_table, table
from platform_assets.ingestion.staging.stage import Staged
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Session


def write(session: Session, lake: LakeFiles, source: Source, staged: Staged, load: Load, trial: bool = False) -> Load:
    """No row is written until every test has passed, so a rejection needs no rollback. A trial only counts."""
    mode = mode_of(source)
    load = replace(load, inserted=staged.rows_read - staged.rows_invalid)
    if not mode.has_table:
        return replace(load, deleted=staged.deletes)
    replay = Replay(mode, row_rules_of(source), source.table_name, session, lake, staged.scratch)
    with telemetry.span("merge") as span, closing(replay):
        load = _write(Incoming(session, source, staged, load, replay), trial)
        span.describe(load)
    return load


def _write(incoming: Incoming, trial: bool) -> Load:
    session, replay, target, began = incoming.session, incoming.replay, table(incoming.source), time.monotonic()
    if rejection := _unfit(incoming):
        return _rejected(incoming.load, rejection)
    latest = load_log.latest_active(session, target.name)
    needed = evolution.changes(session, target, replay.rules, latest)
    if needed is not None:
        incoming.load = replace(incoming.load, rows_before=session.count(session.quote(target.name)))
    plan = replay.mode.plan(incoming)
    if plan.rejection:
        return _rejected(incoming.load, plan.rejection)
    rebuild = _plan_rebuild(incoming, latest, needed or []) if latest else None
    if needed is not None or trial:
        return _through_a_stage(incoming, plan, rebuild, needed or [], trial, began)

    session.drop(target.name)
    session.create(target)  # Before the audit, which may compare the file with it.
    if incoming.source.audit_query or rebuild:
        load = _through_a_stage(incoming, plan, rebuild, [], trial, began)
        if load.status == "rejected":
            session.drop(target.name)
        return load
    assert plan.rows
    session.fill(target, [plan.rows])  # With nothing to audit or compare, a stage would only double the work.
    load = replace(
        incoming.load, inserted=_count_rows(plan), replaced=plan.replaced, message="\n".join(plan.notes) or None
    )
    return replace(load, merge_seconds=time.monotonic() - began)


def _count_rows(plan: Plan) -> int:
    return int(pq.read_metadata(plan.rows).num_rows) if plan.rows else 0


def _plan_rebuild(incoming: Incoming, latest: Load, needed: list[Change]) -> Plan | None:
    """If the table is not what its earlier loads give under today's rules, the plan that makes it so."""
    replay, rules = incoming.replay, incoming.replay.rules
    earlier, is_empty = rules.as_of(latest), not incoming.load.rows_before
    gains_lineage = rules.lineage and (not earlier.lineage or any(change.is_lineage for change in needed))
    if is_empty and replay.mode.refills_table:
        plan = replay.plan_rebuild(incoming.active)
        return replace(plan, notes=("since it was empty or gone",)) if _count_rows(plan) else None
    if is_empty or (earlier.mode == rules.mode and not gains_lineage):
        return None
    if not is_all_in_bronze(rules, incoming.log):
        raise not_in_bronze(replay.table_name, "Put the source's options back, or give it a new table_name.")
    reason = "to fill its lineage columns" if gains_lineage else f"with their rows taken as {rules.describe()}"
    return replace(replay.plan_rebuild(incoming.active), notes=(reason,))


def _through_a_stage(
    incoming: Incoming, plan: Plan, rebuild: Plan | None, needed: list[Change], trial: bool, began: float
) -> Load:
    session, load, target = incoming.session, incoming.load, table(incoming.source)
    is_empty = not load.rows_before and (trial or not rebuild)
    with staged_plan(session, target, plan, is_empty) as staged:
        staged_at = time.monotonic()
        with telemetry.span("audit") as span:
            rejection = _audit(incoming, plan, staged)
            span.set(status="rejected" if rejection else "done")
        audited_at = time.monotonic()
        load = replace(load, stage_seconds=staged_at - began, audit_seconds=audited_at - staged_at)
        deleted = 0 if rejection else staged.count_deletions()
        if rejection := rejection or _too_many_deleted(load, plan, deleted):
            return _rejected(load, rejection)
        if trial:
            counts = staged.preview(deleted, is_empty)
        else:
            for change in needed:
                session.alter(target.name, change.before, change.after)
            if rebuild:
                carry_out(session, target, rebuild)
                deleted = staged.count_deletions()
            counts = staged.apply(deleted)
    notes = [*plan.notes, *(change.message(session, trial) for change in needed)]
    if rebuild:
        notes.append(
            f"The table {'would be' if trial else 'was'} rebuilt from its earlier loads first, {rebuild.notes[0]}."
        )
    load = replace(
        load, inserted=counts.inserted, updated=counts.updated, deleted=counts.deleted, replaced=plan.replaced
    )
    return replace(load, merge_seconds=time.monotonic() - audited_at, message="\n".join(notes) or None)


def _audit(incoming: Incoming, plan: Plan, staged: StagedPlan) -> str | None:
    session, source, file = incoming.session, incoming.source, incoming.load.source_filename
    # A file with only a header, or only deletes, has nothing to audit.
    if not source.audit_query or incoming.load.inserted == incoming.staged.deletes:
        return None
    rows = incoming.replay.mode.audited_rows(incoming)
    if rows == plan.rows:
        return failed_audits(session, source, staged.stage, file)
    with session.stage(model_table(source), [rows]) as stage:
        return failed_audits(session, source, stage, file)


def _rejected(load: Load, message: str) -> Load:
    return replace(load, status="rejected", message=message, inserted=0)


def _too_many_deleted(load: Load, plan: Plan, deleted: int) -> str | None:
    if not plan.deletion or deleted <= Fraction(str(plan.deletion.max_share)) * load.rows_before:
        return None
    return (
        f"{load.source_filename} would delete {deleted:,} of the table's {counted(load.rows_before, 'row')}, and "
        f"max_delete_share allows {plan.deletion.max_share:.0%}. Send the whole file, or raise that if these rows are gone."
    )


def _unfit(incoming: Incoming) -> str | None:
    source, file = incoming.source, incoming.load.source_filename
    matched_by = tuple(source.grain or source.replace_by)
    if not (tests := list(incoming.session.unfit(replace(model_table(source), key=matched_by)))):
        return None
    firsts = [pl.col(LINE).filter(test).min().alias(str(at)) for at, (test, _) in enumerate(tests)]
    lines = scan(incoming.staged.rows).select(firsts).collect(engine="streaming").row(0)
    found = [f"{file}, row {line}: {reason}." for line, (_, reason) in zip(lines, tests, strict=True) if line]
    return f"{' '.join(found)} Correct the file and send it again." if found else None
