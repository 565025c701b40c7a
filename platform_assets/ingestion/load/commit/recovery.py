"""Recovers after a crash: finishes a load that had committed, or removes the bronze file of one that had not."""

from collections.abc import Iterator
from pathlib import Path

from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.commit import archive, intents
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import IN_FLIGHT
from platform_assets.ingestion.load.stores import Stores


def interrupted(stores: Stores) -> list[str]:
    """Returns the sources that have an intent record."""
    return list(stores.state.read(IN_FLIGHT))


def recover(stores: Stores, source: str, scratch: Path) -> list[Load]:
    """Returns the interrupted loads that had been committed. The caller holds the source's lock."""
    return list(recovered_loads(stores, source, scratch))


def recovered_loads(stores: Stores, source: str, scratch: Path) -> Iterator[Load]:
    """As `recover`, but yields each load once its file is archived, since a later one may fail."""
    in_flight = intents.read(stores.state, source)
    if not in_flight:
        return
    with stores.warehouse.writing() as session:
        logged = load_log.select_loads(session, ["source = ?", "load_id >= ?"], [source, in_flight[0].load_id])
    by_identity = {(load.load_id, load.content_sha256): load for load in logged}
    committed = []
    for intent in in_flight:
        load = by_identity.get((intent.load_id, intent.sha256))
        if load:
            committed.append((load, intent, scratch))
        elif intent.bronze:
            stores.lake.remove(intent.bronze)
    if committed:
        yield from archive.finish_all(stores, committed, is_retry=True)
    else:
        intents.write(stores.state, source, [])
