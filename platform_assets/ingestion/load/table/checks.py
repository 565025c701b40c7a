"""The checks that can reject a file inside its transaction. Each returns the rejection, or None."""

from dataclasses import replace
from fractions import Fraction

import polars as pl

from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes.protocol import Incoming
from platform_assets.ingestion.load.table.audit import failed_audits
from platform_assets.ingestion.load.table.plan import StagedPlan, WritePlan
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.ingestion.sources.source_columns import model_table
from platform_assets.storage.parquet import scan


def audit(incoming: Incoming, plan: WritePlan, staged: StagedPlan) -> str | None:
    session, source, file = incoming.session, incoming.source, incoming.load.source_filename
    # A file with only a header, or only deletes, has nothing to audit.
    if not source.audit_query or incoming.load.inserted == incoming.staged.deletes:
        return None
    rows = incoming.mode.audited_rows(incoming)
    if rows == plan.rows:
        return failed_audits(session, source, staged.stage, file)
    with session.stage(model_table(source), [rows]) as stage:
        return failed_audits(session, source, stage, file)


def delete_share(load: Load, plan: WritePlan, deleted: int) -> str | None:
    if not plan.deletion or deleted <= Fraction(str(plan.deletion.max_share)) * load.rows_before:
        return None
    return messages.too_many_deletes(load.source_filename, deleted, load.rows_before, plan.deletion.max_share)


def unfit_values(incoming: Incoming) -> str | None:
    """Looks for values that are valid for the model, but that this warehouse cannot store."""
    source = incoming.source
    matched_by = tuple(source.grain or source.replace_by)
    session, table = incoming.session, replace(model_table(source), key=matched_by)
    tests = list(session.unfit(table))
    if session.nul_error and incoming.staged.may_hold_nul:
        texts = [column.name for column in table.columns if column.kind == "text"]
        tests += [(pl.col(name).str.contains("\0"), f"{name} {session.nul_error}") for name in texts]
    if not tests:
        return None
    first_lines = [pl.col(LINE).filter(test).min().alias(str(index)) for index, (test, _) in enumerate(tests)]
    lines = scan(incoming.staged.rows).select(first_lines).collect(engine="streaming").row(0)
    reasons = [(line, reason) for line, (_, reason) in zip(lines, tests, strict=True) if line]
    return messages.unfit_values(incoming.load.source_filename, reasons) if reasons else None
