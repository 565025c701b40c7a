"""Keeps the original of a file that is archived by copying, for as long as an unseen writer may still add to it.

Once such a file was deleted, whatever its writer wrote next would be lost without a trace.
"""

import errno
import uuid
from contextlib import suppress
from pathlib import Path

from platform_assets.core.state import StateStore
from platform_assets.ingestion.inbox import late_writes, open_files
from platform_assets.ingestion.load.load_log import Load
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.storage.stores.folder import DeleteRefused

FOLDER = ".archived"
RETENTION_SECONDS = 7 * 24 * 3600


def location_for(inbox: str, load: Load) -> Path:
    return Path(inbox, FOLDER, f"load-{load.load_id}-{load.content_sha256[:8]}", load.source_filename)


def is_at_risk(file: Path, destination: str, data: Path) -> bool:
    if open_files.has_writer(file) is False:
        return False
    return "://" in destination or not _is_same_mount(file.parent, data / destination)


def _is_same_mount(folder: Path, destination: Path) -> bool:
    existing = next(parent for parent in destination.parents if parent.is_dir())
    # Two mounts of one device have the same number. Linux tells them apart before it looks for the file to rename.
    absent = f".{uuid.uuid4().hex}"
    try:
        (folder / absent).rename(existing / absent)
    except OSError as error:
        if error.errno == errno.EXDEV:
            return False
    return folder.stat().st_dev == existing.stat().st_dev


def delete_expired(state: StateStore, source: str) -> None:
    """The caller holds the source's lock. An original that has changed stays until it has loaded."""
    for watched in late_writes.watched_files(state, [source]):
        if watched.is_on_sftp or not watched.has_expired:
            continue
        path = Path(watched.location)
        folder = DiskFolder(path.parent)
        file = folder.stat(path.name)
        if file and file.etag != watched.etag:
            continue
        with suppress(DeleteRefused):  # It stays watched, and a later load tries again.
            if file:
                folder.delete(file)
            remove_empty_folders(path)
            late_writes.forget(state, watched.location)


def remove_empty_folders(original: Path) -> None:
    """Removes the folders that were made for an original which has gone. Any other path is left alone."""
    with suppress(OSError):  # It stops at the first folder that has other files.
        for folder in original.parents:
            if FOLDER in folder.parent.parts:
                folder.rmdir()
