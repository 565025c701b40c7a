"""The step after the commit, which moves the file out of the inbox and clears the intent record."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from platform_assets import telemetry
from platform_assets.core.errors import CouldNotRun, Dropped, is_transient
from platform_assets.ingestion.inbox import archiving, late_writes, originals, undeleted
from platform_assets.ingestion.inbox.incoming import Arrival, LocalFile
from platform_assets.ingestion.inbox.late_writes import WatchedFile
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.commit import intents, sftp_archive, transaction
from platform_assets.ingestion.load.commit.intents import Intent
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.stores import Stores
from platform_assets.storage.atomic import move
from platform_assets.storage.stores.disk import DiskFolder, is_refusal


def finish(stores: Stores, load: Load, arrival: Arrival, scratch: Path) -> Load:
    """Returns the load with the location that its file really has, which may differ from the committed one."""
    load = _archive(stores, load, transaction.intent_of(load, arrival), scratch, is_retry=False)
    intents.write(stores.state, load.source, [])
    return load


def finish_all(
    stores: Stores, committed: Sequence[tuple[Load, Intent, Path]], is_retry: bool = False
) -> Iterator[Load]:
    """As `finish`, for loads of one source with their scratch folders. After an error, the rest stay in flight."""
    source = committed[0][0].source
    for at, (load, intent, scratch) in enumerate(committed):
        try:
            archived = _archive(stores, load, intent, scratch, is_retry)
        except CouldNotRun:
            if at:  # So that recovery does not report the earlier ones again.
                intents.write(stores.state, source, [intent for _, intent, _ in committed[at:]])
            raise
        if at == len(committed) - 1:
            intents.write(stores.state, source, [])
        yield archived


def _archive(stores: Stores, load: Load, intent: Intent, scratch: Path, is_retry: bool) -> Load:
    location, version, replaces = intent.file, intent.stamp, intent.replaces
    watched: set[str] = set()

    def watch(path: str | None, expires_at: float | None = None) -> None:
        """Called before the file goes there, since its writer may go on while we are down."""
        if path and "://" not in path and path.endswith(f"/{load.source_filename}"):
            file = WatchedFile(
                path, load.source_filename, load.source, load.load_id, load.content_sha256, version, expires_at
            )
            late_writes.watch(stores.state, file)
            watched.add(path)

    def record(destination: str | None) -> None:
        nonlocal load
        if destination == load.kept_path:
            return
        if destination and load.kept_path in watched:
            late_writes.forget(stores.state, load.kept_path)
        watch(destination)
        message = load.message
        if not destination:
            lost = f"{load.source_filename} was replaced or removed before it could be moved, so no copy is kept."
            message = f"{message or ''}\n{lost}".strip()
        load = replace(load, kept_path=destination, message=message)
        with stores.warehouse.writing() as session:
            load_log.record_move(session, load)

    def note(text: str) -> None:
        nonlocal load
        if text not in (load.message or ""):
            load = replace(load, message=f"{load.message or ''}\n{text}".strip())
            with stores.warehouse.writing() as session:
                load_log.record_move(session, load)

    if load.kept_path:
        try:
            with telemetry.span("move"):
                watch(load.kept_path)
                original = _original_to_keep(stores, load, location, version)
                if original:
                    watch(str(original), time.time() + originals.RETENTION_SECONDS)
                    _archive_copy(stores, load, Path(location), version, original, scratch, record, is_retry)
                elif sftp_archive.applies_to(load, location, version):
                    if sftp_archive.move_file(
                        stores, load, location, version, scratch, record, note, is_retry, is_reload=bool(replaces)
                    ):
                        watched.add(location)
                else:
                    archiving.move_file(stores.folders, load, location, version, scratch, record, is_retry)
                    if replaces and Path(location).is_file():  # It has changed once more.
                        watch(replaces)
                    elif _has_grown(location, version, load):
                        watch(location)
        except (CouldNotRun, OSError) as error:
            message = f"Load {load.load_id} is committed, and the next run moves {load.source_filename}. {error}"
            if is_transient(error):
                raise Dropped(message) from None
            raise CouldNotRun(message) from None
    if replaces and replaces not in watched:
        late_writes.forget(stores.state, replaces)
        originals.remove_empty_folders(Path(replaces))
    return load


def _original_to_keep(stores: Stores, load: Load, location: str, version: str) -> Path | None:
    """Returns where the file itself must be kept, if deleting it could lose what a writer has yet to write."""
    path, inbox = Path(location), stores.folders.inbox
    if "://" in location or not path.is_relative_to(inbox):
        return None
    original = originals.location_for(inbox, load)
    if original.exists():  # An interrupted attempt has put it there.
        return original
    file = DiskFolder(path.parent).stat(path.name)
    if file and file.etag == version and originals.is_at_risk(path, str(load.kept_path), stores.folders.data):
        return original
    return None


def _archive_copy(
    stores: Stores,
    load: Load,
    path: Path,
    version: str,
    original: Path,
    scratch: Path,
    record: Callable[[str | None], None],
    is_retry: bool,
) -> None:
    refusal = None
    try:
        if not original.exists():
            move(path, original)
    except OSError as error:
        if not is_refusal(error):
            raise
        late_writes.forget(stores.state, str(original))
        refusal, original = f"{path.parent} was refused ({error.strerror}). Check the right to write there.", path
    folder = DiskFolder(scratch / "copy")
    folder.path.mkdir(exist_ok=True)
    copy = Path(shutil.copy2(original, folder.path / original.name))
    file = folder.stat(copy.name)
    if file and LocalFile(copy.name, copy).sha256() == load.content_sha256:
        archiving.move_file(stores.folders, load, str(copy), file.etag, scratch, record, is_retry)
    else:
        record(None)
    if refusal:
        undeleted.record(stores.project, load, str(path), version, refusal)


def _has_grown(location: str, version: str, load: Load) -> bool:
    """Whether the file stayed behind because more was written to it during its commit. It is then no new delivery."""
    path = Path(location)
    return "://" not in location and path.is_file() and late_writes.has_grown(path, version, load.content_sha256)
