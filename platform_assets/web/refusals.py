"""How the server says no."""

from pathlib import Path

from platform_assets.migration.run.run_store import RunStore


class Refusal(Exception):
    """An HTTP status, and a message that says what to do."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def file_in(folder: Path, *names: str) -> Path | None:
    """The file, if it is there and no `..` or link leads out of the folder."""
    path = folder.joinpath(*names)
    try:
        return path if path.resolve().is_relative_to(folder.resolve()) and path.is_file() else None
    except (OSError, RuntimeError, ValueError):  # A name that is too long, a loop of links, a NUL.
        return None


def kept_file(run_store: RunStore, run_id: str, name: str) -> Path | None:
    """The same for one of a run's files, which may have to be fetched first."""
    run_store.file(run_id, name)
    return file_in(run_store.folder(run_id).parent, run_id, name)
