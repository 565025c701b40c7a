"""Archives a file from an SFTP inbox. The original is renamed and not deleted, so an uploader's handle follows it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platform_assets.core.errors import Dropped
from platform_assets.ingestion.inbox import archiving, late_writes, originals, sftp_originals
from platform_assets.ingestion.inbox.incoming import FETCHED, LocalFile
from platform_assets.ingestion.inbox.names import base_name, is_zip
from platform_assets.ingestion.inbox.zip_members import zip_of
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.stores import Stores
from platform_assets.storage.stores.folder import Changed, Folder, StoredFile


def applies_to(load: Load, location: str, version: str) -> bool:
    """A part of a zip cannot be read, so it never loads in silence."""
    return location.startswith("sftp://") and not zip_of(location, version) and not is_zip(load.source_filename)


def move_file(
    stores: Stores,
    load: Load,
    location: str,
    version: str,
    scratch: Path,
    record: Callable[[str | None], None],
    note: Callable[[str], None],
    is_retry: bool,
    is_reload: bool,
) -> bool:
    """Returns whether the file stays watched at `location`. `note` adds to the load's message."""
    folder, name = sftp_originals.split(stores.folders, location)
    # A file that loads again is in that folder already, perhaps of a former inbox.
    original = sftp_originals.location_for(folder.location.removesuffix(f"/{originals.FOLDER}"), load)
    new_name = original.removeprefix(f"{folder.location}/")
    is_renamed = is_retry and folder.has(new_name)
    file = None if is_renamed else folder.stat(name)
    if file and (is_reload or file.etag == version or _has_grown(folder, file, version, load, scratch)):
        sftp_originals.watch(stores.state, original, load, version)  # First, since we may go down after the rename.
        refusal = folder.rename(name, new_name)
        is_renamed = refusal is None
        if refusal:
            late_writes.forget(stores.state, original)
            note(
                f"The server refused to move {load.source_filename} to {originals.FOLDER} ({refusal}), so nothing "
                "shows whether its upload had only paused. Check that it is whole, and grant the right to make "
                "that folder and to rename files into it."
            )
            archiving.move_file(stores.folders, load, location, version, scratch, record, is_retry)
            is_longer = file.size > int(version.partition("-")[0])
            if is_longer:  # It has not been deleted, and loads again from where it is.
                sftp_originals.watch(stores.state, location, load, version)
            return is_longer

    copy = scratch / FETCHED / base_name(load.source_filename)
    if is_renamed and not (copy.exists() and LocalFile(copy.name, copy).sha256() == load.content_sha256):
        kept = folder.stat(new_name)
        if kept:
            with suppress(Changed):
                folder.fetch(kept, copy)
    # No file has an empty version, so this archives the downloaded copy, if it is what loaded, and deletes nothing.
    archiving.move_file(stores.folders, load, str(copy), "", scratch, record, is_retry)
    return False


def _has_grown(folder: Folder, file: StoredFile, version: str, load: Load, scratch: Path) -> bool:
    """Whether the file starts with what was loaded. It is then no new delivery."""
    size = int(version.partition("-")[0])
    if file.size < size:
        return False
    try:
        start = folder.fetch(file, scratch / "grown" / base_name(load.source_filename))
    except Changed:
        raise Dropped("It is still being written.") from None
    with start.open("r+b") as opened:
        opened.truncate(size)
    return LocalFile(start.name, start).sha256() == load.content_sha256
