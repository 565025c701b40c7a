"""Recovers after a crash: finishes a load that had committed, or removes the bronze file of one that had not."""

from pathlib import Path

from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.commit import archive
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import IN_FLIGHT
from platform_assets.ingestion.load.stores import Stores


def interrupted(stores: Stores) -> list[str]:
    """Returns the sources that have an intent record."""
    return list(stores.state.read(IN_FLIGHT))


def recover(stores: Stores, source: str, scratch: Path) -> Load | None:
    """Returns the interrupted load if it had been committed. The caller holds the source's lock."""
    intent = stores.state.read(IN_FLIGHT).get(source)
    if not intent:
        return None
    with stores.warehouse.writing() as session:
        committed = load_log.loads(session, source=source, load_id=intent["load_id"], content_sha256=intent["sha256"])
    if committed:
        return archive.finish(
            stores,
            committed[0],
            intent["file"],
            intent["stamp"],
            scratch,
            is_retry=True,
            replaces=intent.get("replaces"),
        )
    if intent["bronze"]:
        stores.lake.remove(intent["bronze"])
    stores.state.write(IN_FLIGHT, source, None)
    return None
