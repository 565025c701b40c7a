"""What is waiting in the inbox, and where a file goes once its outcome is committed."""

import gzip
import hashlib
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import listed
from platform_assets.ingestion.load_log import Load
from platform_assets.ingestion.readers.opening import GZIP_ERRORS, is_gzipped
from platform_assets.ingestion.sources import Source, best_matches

ENDS = {"loaded": "archive", "duplicate": "duplicates", "rejected": "rejected"}

# Editors' lock files, and the names under which browsers and transfer tools write until they are done.
_NOT_READY = (
    *(".*", "~*", "*~", "thumbs.db", "desktop.ini"),
    *(
        f"*.{end}"
        for end in ("tmp", "temp", "part", "partial", "filepart", "crdownload", "download", "uploading", "swp")
    ),
)


@dataclass(frozen=True, order=True)
class Arrival:
    """Sorts in the order of loading: by modification time, then name."""

    modified_ns: int
    path: Path
    size: int
    leave_in_place: bool = False

    @property
    def stamp(self) -> str:
        return f"{self.size}-{self.modified_ns}"

    @property
    def name(self) -> str:
        """Printable even if the file system's name is not valid text."""
        return os.fsencode(self.path.name).decode(errors="backslashreplace")

    def is_unchanged(self) -> bool:
        now = look_at(self.path)
        return now is not None and now.stamp == self.stamp

    def sha256(self) -> str:
        """Of the content: gzip gives other bytes each time that it packs the same file."""
        if is_gzipped(self.path):
            with suppress(*GZIP_ERRORS), gzip.open(self.path) as content:
                return hashlib.file_digest(content, "sha256").hexdigest()
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def look_at(path: Path, leave_in_place: bool = False) -> Arrival | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISREG((status := path.stat()).st_mode):
            return Arrival(status.st_mtime_ns, path, status.st_size, leave_in_place)
    return None


def waiting(inbox: Path) -> list[Arrival]:
    paths = inbox.iterdir() if inbox.is_dir() else ()
    ready = (path for path in paths if not any(fnmatchcase(path.name.lower(), pattern) for pattern in _NOT_READY))
    return sorted(filter(None, map(look_at, ready)))


def named(paths: Iterable[Path]) -> list[Arrival]:
    found = {path: look_at(path, leave_in_place=True) for path in paths}
    if missing := [str(path) for path, arrival in found.items() if arrival is None]:
        raise ConfigError(f"There is no file {listed(missing)}. Check the path; for a folder, name its files.")
    return sorted(filter(None, found.values()))


def assign(arrivals: Iterable[Arrival], sources: list[Source]) -> tuple[dict[str, list[Arrival]], list[Load]]:
    """Each source's files, and a report on each file that has no one source."""
    batches: dict[str, list[Arrival]] = {}
    unmatched = []
    for arrival in arrivals:
        matches = best_matches(arrival.name, sources)
        if len(matches) == 1:
            batches.setdefault(matches[0].table_name, []).append(arrival)
            continue
        if matches:
            cause = f"matches {' and '.join(each.table_name for each in matches)} equally well. Narrow a file_pattern"
        else:
            patterns = listed([source.file_pattern for source in sources])
            cause = f"matches no source ({patterns}). Rename it, or declare a source for it in sources/"
        unmatched.append(Load("", arrival.name, "unmatched", f"{arrival.name} {cause}. It stays where it is."))
    return batches, unmatched


def place_to_keep(data: Path, load: Load) -> str:
    """A file keeps its name. If that is taken, it goes in a folder named after its load."""
    plain = Path(ENDS[load.status], load.source_filename)
    return str(plain.parent / f"load-{load.load_id}" / plain.name if (data / plain).exists() else plain)
