"""Ties one source's archived files to the hashes in the load log."""

from collections.abc import Iterator

from platform_assets.core.project import Project
from platform_assets.core.wording import counted
from platform_assets.ingestion.inbox.incoming import LocalFile
from platform_assets.ingestion.inbox.names import archived_path
from platform_assets.ingestion.load.load_log import Load
from platform_assets.services.changed_files import inspect_archived
from platform_assets.services.doctor.diagnosis import ProbeResult


def check(project: Project, source: str, log: list[Load]) -> Iterator[ProbeResult]:
    """The caller holds the source's lock. A file in a remote store is not downloaded."""
    archived = inspect_archived(project, [source])
    for reason in dict.fromkeys(archived.unchecked.values()):
        yield "fault", reason
    changed = archived.changed
    for file in changed:
        message = f"{file.location} has changed since load {file.watched.load_id} read it."
        yield "fault", f"{message} Run `ingest` to load it whole or, if the change is a mistake, restore the file."
    reported = {file.watched.load_id for file in changed}

    # The name of a deleted file is free for a later one.
    latest = {
        load.kept_path: load
        for load in log
        if load.kept_path and load.kept_path.endswith(archived_path(load.source_filename))
    }
    matching = absent = remote = 0
    for location, load in latest.items():
        path = project.data / location
        if load.load_id in reported:
            continue
        if "://" in location:
            remote += 1
        elif not path.is_file():
            absent += 1
        elif LocalFile(path.name, path).sha256() == load.content_sha256:
            matching += 1
        elif not path.stat().st_size:
            absent += 1
        else:
            advice = "Restore or delete it. If it is the right one, move it to the inbox"
            if load.status == "loaded":
                advice += f" after `loads undo {load.load_id}`"
            yield "fault", f"{path} is not the file that load {load.load_id} read. {advice}."
    if matching or absent or remote:
        message = f"The logged hash matches for {counted(matching, 'archived file')}."
        if absent:
            message += f" Moved, emptied or deleted since: {absent:,}."
        if remote:
            message += f" In a remote store, and not checked: {remote:,}."
        yield "ok", message
