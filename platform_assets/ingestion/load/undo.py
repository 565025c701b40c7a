"""Takes one load back, or dismisses a rejected file. Bronze and the kept file stay, as the record of it."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import polars as pl

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.dlq import resolution
from platform_assets.ingestion.dlq.dead_letters import OPEN, RESOLVED
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.commit import recovery
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.log_schema import LOG
from platform_assets.ingestion.load.modes import mode_for, mode_of, row_rules_of
from platform_assets.ingestion.load.outcome import source_lock
from platform_assets.ingestion.load.replay.planner import Replay, is_all_in_bronze, not_in_bronze
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.load.table.plan import carry_out
from platform_assets.ingestion.sources.hidden_columns import HIDDEN, ORIGIN_LINE, ORIGIN_LOAD
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.ingestion.validation.storable import dtype_of
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.locks import distributed_lock
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session

_OF_A_STANDING_LOAD = (
    f"exists (select 1 from {LOG.name} l where l.status in ('loaded', 'rejected') "
    f"and l.load_id = {RESOLVED.name}.load_id and l.finished_at = {RESOLVED.name}.failed_at)"
)


def _find(session: Session, load_id: int, feeds: Collection[str] = ()) -> Load:
    if not (found := load_log.loads(session, load_id=load_id)):
        raise ConfigError(f"There is no load {load_id}. `loads list` shows them all.")
    if (load := found[0]).status not in ("loaded", "rejected"):
        state = "was a duplicate" if load.status == "duplicate" else f"is {load.status} already"
        # An undo that was cut short may not have come as far as gold.
        rest = " If gold still counts its events, run `gmv build`." * (load.status == "undone" and load.source in feeds)
        raise ConfigError(f"Load {load_id} ({load.source_filename}) {state}, so there is nothing to undo.{rest}")
    return load


def undo(stores: Stores, sources: Sequence[Source], load_id: int) -> Load:
    with stores.warehouse.reading() as session:
        name = _find(session, load_id, [each.table_name for each in sources if not mode_of(each).has_table]).source
    if not (source := next((each for each in sources if each.table_name == name), None)):
        raise ConfigError(
            f"Load {load_id} belongs to the source {name}, which is no longer declared. Put it back first."
        )
    with distributed_lock(stores.project, source_lock(name)) as scratch:
        recovery.recover(stores, name, scratch)
        stores.lake.refresh(f"bronze/{name}/")
        with stores.warehouse.writing() as session:
            load, log = _find(session, load_id), load_log.loads(session, [name])
            if load.status == "rejected":
                said = "Dismissed: none of its rows is expected any more."
            elif not mode_of(source).has_table:
                said = "Undone: its events leave silver and gold."
            else:
                said = _take_out(session, stores.lake, source, load, log, scratch)
            later = [each for each in log if each.load_id > load_id and each.status == "loaded"]
            if load.rows_invalid and (fixes := [str(e.load_id) for e in later if exported_from(e.source_filename)]):
                if source.grain:
                    said += f" Rows from corrected exports stand until those are undone too: load {listed(fixes)}."
                elif load.status == "loaded":
                    said += " Its rows that were corrected through an export went with it."
            status: load_log.Status = "dismissed" if load.status == "rejected" else "undone"
            load = replace(
                load, status=status, message=f"{said}\n{load.message or ''}".strip(), undone_at=load_log.now()
            )
            load_log.record_undo(session, load)
            _put_dlq_back(session, source, load, log, stores.lake.root, scratch)
            return load


def _take_out(session: Session, lake: LakeFiles, source: Source, undone: Load, log: list[Load], scratch: Path) -> str:
    """Works from the table's own columns and the rules of its loads, since the source may have changed since."""
    if not (columns := session.columns(undone.source)):
        return "Undone: 0 rows put back, 0 deleted."
    active = [load for load in log if load.status == "loaded"]
    remaining = [load for load in active if load.load_id != undone.load_id]
    declared = row_rules_of(source)
    rules = declared.of_table(columns, (remaining or active)[-1])
    if not is_all_in_bronze(rules, log):
        raise not_in_bronze(undone.source, "Nothing was undone. Send a file with the right values instead.")
    mode = mode_for(rules)
    with closing(Replay(mode.select, rules, undone.source, session, lake, scratch)) as replay:
        try:
            if declared.as_of(active[-1]).mode == rules.mode:
                plan = mode.plan_undo(replay, undone, remaining)
            else:  # This load was the first under a new mode, and the table goes back to the old one.
                plan = replay.plan_keys(remaining, replay.keys_of(active), everything=True)
        except ConfigError as error:
            raise ConfigError(f"Nothing was undone. {error}") from None
    counts = carry_out(session, Table(undone.source, tuple(columns), rules.grain), plan)
    message = f"Undone: {counted(counts.inserted + counts.updated, 'row')} put back, {counts.deleted:,} deleted."
    if rules.lineage:
        message += " Rows that came back have their earlier lineage, so refresh incremental models in full."
    return message


def _identities(data: Path, source: Source, load: Load) -> pl.LazyFrame:
    """What `dlq_changes.resolve` needs of a load's good rows."""
    rows = scan(data / str(load.bronze_path))
    stored = {name.lower(): pl.col(name) for name in rows.collect_schema()}
    columns = [*row_identity(source).columns, HIDDEN[ORIGIN_LOAD], HIDDEN[ORIGIN_LINE]]
    return rows.with_columns(
        stored.get(column.name.lower(), pl.lit(None)).cast(dtype_of(column), strict=False).alias(column.name)
        for column in columns
    )


def _put_dlq_back(session: Session, source: Source, undone: Load, log: list[Load], data: Path, scratch: Path) -> None:
    resolution.close(session, undone.load_id, f"load_id = {undone.load_id}")
    reopened = f"resolved_by = {undone.load_id} and {_OF_A_STANDING_LOAD}"
    if not session.count(f"{RESOLVED.name} where {reopened}"):
        return
    resolution.reopen(session, reopened)
    # A later load may resolve those rows just as well, now that they are open.
    for later in log:
        if later.load_id > undone.load_id and later.status in ("loaded", "rejected"):
            if not session.count(f"{OPEN.name} where source = ? and load_id < ?", [later.source, later.load_id]):
                continue
            rows = _identities(data, source, later) if later.status == "loaded" else None
            resolution.resolve(session, source, later, rows, resolution.bad_rows_of(session, later), scratch)
