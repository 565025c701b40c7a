"""Resolves the file names in a request, which must never lead outside their folder."""

from pathlib import Path

from platform_assets.migration.run.run_store import RunStore


def file_in(folder: Path, *names: str) -> Path | None:
    """Returns the file, if it exists and no `..` or symlink leads out of the folder."""
    path = folder.joinpath(*names)
    try:
        return path if path.resolve().is_relative_to(folder.resolve()) and path.is_file() else None
    except (OSError, RuntimeError, ValueError):  # A name that is too long, a loop of links, a NUL.
        return None


def run_file(run_store: RunStore, run_id: str, name: str) -> Path | None:
    """Returns one of a run's files with the same checks, after downloading it if the run store is remote."""
    run_store.file(run_id, name)
    return file_in(run_store.folder(run_id).parent, run_id, name)
