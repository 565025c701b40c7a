"""How the server says no."""

from pathlib import Path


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
