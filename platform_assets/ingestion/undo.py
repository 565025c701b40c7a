"""Takes one load back, or dismisses a rejected file. Bronze and the kept file stay, as the record of it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from polars.exceptions import InvalidOperationError

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted, listed
from platform_assets.ingestion import commit, dlq_changes, load_log, replay
from platform_assets.ingestion.commit import Stores
from platform_assets.ingestion.dlq import OPEN, RESOLVED
from platform_assets.ingestion.load_log import LOG, Load
from platform_assets.ingestion.outcome import source_lock
from platform_assets.ingestion.sources import Feed, Source, exported_from, table
from platform_assets.storage.locks import shared_turn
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
        name = _find(session, load_id, [each.table_name for each in sources if isinstance(each, Feed)]).source
    if not (source := next((each for each in sources if each.table_name == name), None)):
        raise ConfigError(
            f"Load {load_id} belongs to the source {name}, which is no longer declared. Put it back first."
        )
    with shared_turn(stores.project, source_lock(name)) as scratch:
        commit.recover(stores, name, scratch)
        stores.lake.refresh(f"bronze/{name}/")
        with stores.warehouse.writing() as session:
            load, log = _find(session, load_id), load_log.loads(session, [name])
            if load.status == "rejected":
                said = "Dismissed: none of its rows is expected any more."
            elif isinstance(source, Feed):
                said = "Undone: its events leave silver and gold."
            else:
                try:
                    restored, deleted = replay.take_out(session, load, log, stores.lake.root, scratch)
                except InvalidOperationError:
                    raise ConfigError(
                        f"Earlier loads no longer fit the column types of {name}. Nothing was undone."
                    ) from None
                said = f"Undone: {counted(restored, 'row')} put back, {deleted:,} deleted."
            later = [each for each in log if each.load_id > load_id and each.status == "loaded"]
            if load.rows_invalid and (fixes := [str(e.load_id) for e in later if exported_from(e.source_filename)]):
                said += f" Rows from corrected exports stand until those are undone too: load {listed(fixes)}."
            status: load_log.Status = "dismissed" if load.status == "rejected" else "undone"
            load = replace(
                load, status=status, message=f"{said}\n{load.message or ''}".strip(), undone_at=load_log.now()
            )
            load_log.take_back(session, load)
            _put_dlq_back(session, source, load, log, stores.lake.root, scratch)
            return load


def _put_dlq_back(session: Session, source: Source, undone: Load, log: list[Load], data: Path, scratch: Path) -> None:
    dlq_changes.close(session, undone.load_id, f"load_id = {undone.load_id}")
    reopened = f"resolved_by = {undone.load_id} and {_OF_A_STANDING_LOAD}"
    if not session.count(f"{RESOLVED.name} where {reopened}"):
        return
    dlq_changes.reopen(session, reopened)
    # A later load may resolve those rows just as well, now that they are open.
    for later in log:
        if later.load_id > undone.load_id and later.status in ("loaded", "rejected"):
            if not session.count(f"{OPEN.name} where source = ? and load_id < ?", [later.source, later.load_id]):
                continue
            rows = replay.bronze_rows(data, later, table(source).keys) if later.status == "loaded" else None
            dlq_changes.resolve(session, source, later, rows, dlq_changes.bad_rows_of(session, later), scratch)
