"""Takes back the load of a file that has changed since it was archived, so that the whole file can take its place."""

from collections.abc import Sequence
from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import listed
from platform_assets.ingestion.inbox import late_writes, sftp_originals
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.inbox.late_writes import ChangedFile, WatchedFile
from platform_assets.ingestion.load import load_log, undo
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.sources.source import Source

_REASON = "Its file changed after it was archived."


def with_new_changes(
    stores: Stores, source: str, arrivals: Sequence[Arrival], recovered: Sequence[Load]
) -> list[Arrival]:
    """A file that grew during its commit is known as changed only afterwards, which may be since the listing."""
    locations = {each.location for each in arrivals}

    def is_due(watched: WatchedFile, location: str) -> bool:
        return location in locations or any(watched.load_id == load.load_id for load in recovered)

    on_sftp = [each for each in sftp_originals.watched_files(stores.state, [source]) if is_due(each, each.location)]
    found = late_writes.changed_files(stores.state, stores.folders.data, [source])
    found += sftp_originals.inspect(stores.state, stores.folders, on_sftp).changed
    changed = {each.location: each for each in found if is_due(each.watched, each.location)}
    return [*changed.values(), *(each for each in arrivals if each.location not in changed)]


def is_pending(stores: Stores, file: ChangedFile) -> bool:
    """False if another run has loaded it since it was listed."""
    return file.watched in late_writes.watched_files(stores.state, [file.watched.source])


class EditedFile(ConfigError):
    """An archived file was edited, and loading it could do harm. It keeps no other file waiting."""


def _refuse_edit(file: ChangedFile, earlier: Load | None, later: Sequence[str], scratch: Path) -> None:
    """A writer that resumes adds to what it wrote. Someone who saves an old file does not mean it as the newest."""
    watched = file.watched
    if later:
        risk = f"overwrite the newer rows of load {listed(later)}"
    elif earlier and earlier.status not in ("loaded", "rejected") and _REASON not in (earlier.message or ""):
        risk = f"bring in rows that were left out, as that load's status is {earlier.status}"
    else:
        return
    # An editor may add a line end and nothing else.
    if late_writes.has_grown(file.fetch(scratch).path, watched.etag, watched.sha256, padding=b"\r\n"):
        return
    advice = "To load it as the newest file, move it to the inbox"
    if earlier and earlier.status == "loaded":
        advice += f" after `loads undo {earlier.load_id}`"
    raise EditedFile(
        f"{file.location} was edited after load {watched.load_id} read it. It was not loaded, since it could {risk}. "
        f"Restore it or move it elsewhere. {advice}."
    )


def take_back(stores: Stores, source: Source, file: ChangedFile, scratch: Path) -> str:
    """Returns a note for the new load. The file stays watched, and gold held, until that load has committed."""
    watched = file.watched
    with stores.warehouse.writing() as session:
        log = load_log.loads(session, [source.table_name])
    note = f"{file.name} changed after it was archived, so it was read again in place of load {watched.load_id}."
    later = [str(load.load_id) for load in log if load.load_id > watched.load_id and load.status == "loaded"]
    if later and mode_of(source).has_table:
        note += f" It now counts as newer than load {listed(later)}."
    earlier = next(
        (each for each in log if (each.load_id, each.content_sha256) == (watched.load_id, watched.sha256)), None
    )
    _refuse_edit(file, earlier, later, scratch)
    if earlier is None or earlier.status not in ("loaded", "rejected"):
        return note
    try:
        undo.undo_under_lock(stores, source, earlier.load_id, scratch, _REASON)
    except ConfigError as error:
        if not source.grain:  # Loading it on top would double its rows.
            raise ConfigError(
                f"It changed after it was archived, and load {earlier.load_id} cannot be undone. {error} "
                f"To go on without the change, move {file.location} elsewhere."
            ) from None
        return f"{note} That load could not be undone, so check the table for a row that only it had. {error}"
    return note
