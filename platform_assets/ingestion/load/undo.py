"""Undoes one load, or dismisses a rejected file. Bronze and the archived file stay, as the record of it."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.dlq.reopening import restore_dlq
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.commit import recovery, transaction
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_for, mode_of, row_rules_of
from platform_assets.ingestion.load.outcome import source_lock
from platform_assets.ingestion.load.replay.planner import TableReplay, is_all_in_bronze, not_in_bronze
from platform_assets.ingestion.load.replay.row_rules import schema_of
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.load.table.plan import WritePlan, apply_plan
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.locks import distributed_lock
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session


class Revert(NamedTuple):
    table: Table
    plan: WritePlan
    has_lineage: bool


def undo(
    stores: Stores,
    sources: Sequence[Source],
    load_id: int,
    by: str | None = None,
    reason: str = "",
    precondition: Callable[[str], None] | None = None,
) -> Load:
    """`precondition` is called with the source's name under its lock, and may raise."""
    with stores.warehouse.reading() as session:
        load, source = find_with_source(session, sources, load_id)
    with distributed_lock(stores.project, source_lock(load.source)) as scratch:
        transaction.prepare(stores)
        recovery.recover(stores, load.source, scratch)
        if precondition:
            precondition(load.source)
        return undo_under_lock(stores, source, load_id, scratch, f"Reason: {reason}" if reason else "", by)


def find_with_source(session: Session, sources: Sequence[Source], load_id: int) -> tuple[Load, Source]:
    load = _find(session, load_id, feeds=[each.table_name for each in sources if not mode_of(each).has_table])
    source = next((each for each in sources if each.table_name == load.source), None)
    if source is None:
        raise ConfigError(
            f"Load {load_id} belongs to the source {load.source}, which is no longer declared. Declare it again first."
        )
    return load, source


def undo_under_lock(
    stores: Stores, source: Source, load_id: int, scratch: Path, reason: str = "", by: str | None = None
) -> Load:
    """The caller holds the source's lock, and has recovered any interrupted load."""
    name = source.table_name
    stores.lake.refresh(f"bronze/{name}/")
    with stores.warehouse.writing() as session:
        load = _find(session, load_id)
        log = load_log.loads(session, [name])
        if load.status == "rejected":
            message = "Dismissed: none of its rows is expected any more."
        elif not mode_of(source).has_table:
            message = "Undone: its events leave silver and gold."
        else:
            message = _revert_table(session, stores.lake, source, load, log, scratch)
        note = export_note(source, load, log)
        if note:
            message += f" {note}"
        status: load_log.Status = "dismissed" if load.status == "rejected" else "undone"
        if reason:
            message += f" {reason}"
        message = f"{message}\n{load.message or ''}".strip()
        load = replace(load, status=status, message=message, undone_at=load_log.now(), undone_by=by)
        load_log.record_undo(session, load)
        restore_dlq(session, source, load, log, stores.lake.root, scratch)
        return load


def _find(session: Session, load_id: int, feeds: Collection[str] = ()) -> Load:
    """Raises ConfigError unless the load can be undone or dismissed."""
    found = load_log.loads(session, load_id=load_id)
    if not found:
        raise ConfigError(f"There is no load {load_id}. `loads list` shows them all.")
    load = found[0]
    if load.status in ("loaded", "rejected"):
        return load
    state = "was a duplicate" if load.status == "duplicate" else f"is {load.status} already"
    message = f"Load {load_id} ({load.source_filename}) {state}, so there is nothing to undo."
    # An interrupted undo may not have reached gold.
    if load.status == "undone" and load.source in feeds:
        message += " If gold still counts its events, run `gmv build`."
    raise ConfigError(message)


def export_note(source: Source, load: Load, log: list[Load]) -> str | None:
    """Says what becomes of the load's bad rows that later DLQ exports may have corrected."""
    later = [each for each in log if each.load_id > load.load_id and each.status == "loaded"]
    exports = [str(each.load_id) for each in later if exported_from(each.source_filename)]
    if not load.rows_invalid or not exports:
        return None
    if source.grain:
        return f"Rows from corrected exports remain until those are undone too: load {listed(exports)}."
    if load.status == "loaded":
        return "Its rows that were corrected through an export went with it."
    return None


def _revert_table(
    session: Session, lake: LakeFiles, source: Source, undone: Load, log: list[Load], scratch: Path
) -> str:
    revert = plan_revert(session, lake, source, undone, log, scratch)
    if revert is None:
        return "Undone: 0 rows restored, 0 deleted."
    counts = apply_plan(session, revert.table, revert.plan)
    message = f"Undone: {counted(counts.inserted + counts.updated, 'row')} restored, {counts.deleted:,} deleted."
    if revert.has_lineage:
        message += " Rows that came back have their earlier lineage, so refresh incremental models in full."
    return message


def plan_revert(
    session: Session, lake: LakeFiles, source: Source, undone: Load, log: list[Load], scratch: Path
) -> Revert | None:
    """Works from the table's own columns and the rules of its loads, since the source may have changed since."""
    columns = session.columns(undone.source, schema_of(undone))
    if not columns:
        return None
    active = [load for load in log if load.status == "loaded"]
    remaining = [load for load in active if load.load_id != undone.load_id]
    declared = row_rules_of(source)
    rules = declared.of_table(columns, (remaining or active)[-1])
    if not is_all_in_bronze(rules, log):
        raise not_in_bronze(undone.source, "Nothing was undone. Send a file with the right values instead.")
    mode = mode_for(rules)
    with closing(TableReplay(mode.select, rules, undone.source, session, lake, scratch)) as replay:
        try:
            if declared.as_of(active[-1]).mode == rules.mode:
                plan = mode.plan_undo(replay, undone, remaining)
            else:  # This load was the first under a new mode, and the table goes back to the old one.
                plan = replay.plan_keys(remaining, replay.keys_of(active), everything=True)
        except ConfigError as error:
            raise ConfigError(f"Nothing was undone. {error}") from None
    return Revert(Table(undone.source, tuple(columns), rules.grain, schema=rules.schema), plan, rules.lineage)
