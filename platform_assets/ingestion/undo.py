"""Dismisses a rejected file."""

from collections.abc import Sequence
from dataclasses import replace

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion import commit, dlq_changes, load_log
from platform_assets.ingestion.commit import Stores
from platform_assets.ingestion.load_log import LOG, Load
from platform_assets.ingestion.loader import source_lock
from platform_assets.ingestion.sources import Source
from platform_assets.storage.locks import turn
from platform_assets.warehouse.session import Session


def find(session: Session, load_id: int) -> Load:
    if not (found := load_log.loads(session, load_id=load_id)):
        raise ConfigError(f"There is no load {load_id}. `loads list` shows them all.")
    if (load := found[0]).status != "rejected":
        raise ConfigError(f"Load {load_id} ({load.source_filename}) is {load.status}, so there is nothing to undo.")
    return load


def undo(stores: Stores, sources: Sequence[Source], load_id: int) -> Load:
    with stores.warehouse.reading() as session:
        source = find(session, load_id).source
    with turn(stores.work, source_lock(source)):
        commit.recover(stores, source)
        with stores.warehouse.writing() as session:
            load = find(session, load_id)
            message = "\n".join(filter(None, ["Dismissed by `loads undo`.", load.message]))
            load = replace(load, status="dismissed", message=message, undone_at=load_log.now())
            load_log.take_back(session, load)
            standing = f"select load_id from {LOG.name} where status in ('loaded', 'rejected')"
            dlq_changes.reopen(session, f"resolved_by = {load_id} and load_id in ({standing})")
            dlq_changes.close(session, load_id, f"load_id = {load_id}")
            return load
