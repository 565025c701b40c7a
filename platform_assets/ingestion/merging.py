"""The part of a load's transaction that concerns its table: audit, then merge."""

import time
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction

import polars as pl

from platform_assets.core.wording import counted
from platform_assets.ingestion import evolution, load_log
from platform_assets.ingestion.audit import failed_audits
from platform_assets.ingestion.load_log import Load
from platform_assets.ingestion.sources import Source, table
from platform_assets.ingestion.staging import Staged
from platform_assets.ingestion.validation.rows import LINE
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session


def merge(session: Session, source: Source, staged: Staged, load: Load, trial: bool = False) -> Load:
    """No row is written until every test has passed, so a rejection needs no rollback. A trial only counts."""
    target, latest = table(source), load_log.latest_standing(session, source.table_name)
    if rejection := _unfit(session, target, staged, load.source_filename):
        return replace(load, status="rejected", message=rejection)
    # An empty table that no load stands behind has nothing to lose, so it takes any new shape.
    unused = not latest and not (session.columns(target.name) and session.count(session.quote(target.name)))
    needed = None if unused else evolution.changes(session, target, latest.grain if latest else None)
    if needed is None and not trial:
        if session.columns(target.name):
            session.execute(f"drop table {session.quote(target.name)}")
        session.create(target)  # Before the audit, which may compare the file with it.
    began, said = time.monotonic(), []
    if needed is None and not trial and not source.audit_query:
        session.fill(target, [staged.rows])  # With nothing to audit or compare, a stage would only double the work.
        whole = source.full_replacement and staged.answers is None and not staged.rows_unidentified
        return replace(
            load,
            inserted=staged.rows_read - staged.rows_invalid,
            replaced=whole,
            merge_seconds=time.monotonic() - began,
        )
    with ExitStack() as stack:
        stage = stack.enter_context(session.stage(target, [staged.rows]))
        staged_at = time.monotonic()
        # A file with only a header has nothing to audit, and loads no rows.
        good = staged.rows_read - staged.rows_invalid
        rejection = failed_audits(session, source, stage, load.source_filename) if good else None
        before = 0 if needed is None else session.count(session.quote(target.name))
        load = replace(load, rows_before=before, replaced=source.full_replacement and staged.answers is None)
        if load.replaced:
            spared, unknown = (
                stack.enter_context(session.stage(target.keys, [staged.bad_keys])),
                staged.rows_unidentified,
            )
            if before and source.source_model.__pydantic_decorators__.model_validators:
                # Such a validator may rewrite the grain, and a bad row has not been through it.
                unknown += session.count(spared) - session.count(
                    f"{session.quote(target.name)} where not {session.absent(target, [spared])}"
                )
            if unknown:
                load = replace(load, replaced=False)
                said.append(f"Nothing was deleted, since {counted(unknown, 'bad row')} could be any row of the table.")
        if load.replaced and before:
            # A row that went to the DLQ is in the file, so it is not missing.
            absent = session.absent(target, [stage, spared])
            load = replace(load, deleted=session.count(f"{session.quote(target.name)} where {absent}"))
            rejection = rejection or _mass_deletion(source, load)
        audited_at = time.monotonic()
        load = replace(load, stage_seconds=staged_at - began, audit_seconds=audited_at - staged_at)
        if rejection:
            return replace(load, status="rejected", message=rejection, deleted=0, replaced=False)
        if trial:
            inserted, updated = session.compare(target, stage) if before else (good, 0)
        else:
            for change in needed or []:
                session.alter(target.name, change.before, change.after)
            if load.deleted:
                session.execute(f"delete from {session.quote(target.name)} where {absent}")
            inserted, updated = session.merge(target, stage)
    said += [change.told(session, trial) for change in needed or []]
    seconds = time.monotonic() - audited_at
    return replace(load, inserted=inserted, updated=updated, merge_seconds=seconds, message="\n".join(said) or None)


def _unfit(session: Session, target: Table, staged: Staged, file: str) -> str | None:
    if not (tests := list(session.unfit(target))):
        return None
    firsts = [pl.col(LINE).filter(test).min().alias(str(at)) for at, (test, _) in enumerate(tests)]
    lines = scan(staged.rows).select(firsts).collect(engine="streaming").row(0)
    found = [f"{file}, row {line}: {reason}." for line, (_, reason) in zip(lines, tests, strict=True) if line]
    return f"{' '.join(found)} Correct the file and send it again." if found else None


def _mass_deletion(source: Source, load: Load) -> str | None:
    if load.deleted <= Fraction(str(source.max_delete_share)) * load.rows_before:
        return None
    return (
        f"{load.source_filename} would delete {load.deleted:,} of the table's {counted(load.rows_before, 'row')}, and "
        f"max_delete_share allows {source.max_delete_share:.0%}. Send the whole file, or raise that if these rows are gone."
    )
