"""Lists the files that are waiting in the inbox, and assigns each to its source."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.inbox.names import base_name, is_hidden, is_zip, printable_name, why_unusable
from platform_assets.ingestion.inbox.zip_members import INCOMPLETE, ZipFolder, Zips
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.readers.opening import is_gzipped, unpacked_blocks
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.matching import best_matches, exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.storage.stores.folder import Changed, Folder, StoredFile

FETCHED = "fetched"
# A folder may hold any number of files that are not meant for us. Beyond these, they are only counted.
UNMATCHED_IN_FOLDERS = 20


@dataclass(frozen=True)
class LocalFile:
    """A file that arrived, on this machine's disk."""

    name: str
    path: Path
    zip_error: FileError | None = None

    def sha256(self) -> str:
        """Hashes the uncompressed content, since gzip gives other bytes each time that it compresses the same file."""
        if isinstance(self._content_digest, str):
            return self._content_digest
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def check_compression(self) -> None:
        """Raises FileError for a zip or gzip that is damaged or expands too far, before any row is read."""
        if self.zip_error:
            raise self.zip_error
        if isinstance(self._content_digest, FileError):
            raise self._content_digest

    @cached_property
    def _content_digest(self) -> str | FileError | None:
        """The digest of a gzipped file's content, or why it has none."""
        if not is_gzipped(self.path):
            return None
        digest = hashlib.sha256()
        try:
            for block in unpacked_blocks(self.path):
                digest.update(block)
        except FileError as error:
            return error
        return digest.hexdigest()


@dataclass(frozen=True, order=True)
class Arrival:
    """Sorts in the order of loading: by modification time, then name."""

    file: StoredFile
    folder: Folder = field(compare=False)
    leave_in_place: bool = False
    # For a named file outside the inbox: the folders above it that its source's pattern asks for, ending in `/`.
    parents: str = field(default="", compare=False)
    is_outside: bool = field(default=False, compare=False)
    refused_zip: ZipFolder | None = field(default=None, compare=False)  # Set if this file is one.

    @property
    def version(self) -> str:
        return self.file.etag

    @property
    def location(self) -> str:
        return f"{self.folder.location}/{self.file.name}"

    @property
    def name(self) -> str:
        """The path under the inbox."""
        return printable_name(self.parents + self.file.name)

    def stat(self) -> StoredFile | None:
        """Returns the file as it is now, or None if it is gone."""
        return self.folder.stat(self.file.name)

    def fetch(self, scratch: Path) -> LocalFile:
        path = self.folder.fetch(self.file, scratch / FETCHED / base_name(self.file.name))
        if isinstance(self.folder, ZipFolder):
            return LocalFile(self.name, path, self.folder.damage[self.file.name])
        return LocalFile(self.name, path, self.refused_zip.contents.refusal if self.refused_zip else None)


def waiting(inbox: Folder, excluded: Collection[str] = ()) -> list[Arrival]:
    return sorted(
        Arrival(file, inbox) for file in inbox.tree(excluded, is_hidden) if not is_hidden(base_name(file.name))
    )


def with_zip_members(
    arrivals: Iterable[Arrival], zips: Zips, is_being_written: Callable[[Arrival], bool]
) -> list[Arrival]:
    """Replaces each zip by its members. One that is refused, or has none, stays as one file."""
    found = []
    for arrival in arrivals:
        if not is_zip(arrival.name) or why_unusable(arrival.file.name):
            found.append(arrival)
            continue
        if is_being_written(arrival):
            found.append(replace(arrival, refused_zip=zips.incomplete(arrival.folder, arrival.file)))
            continue
        try:
            archive = zips.open(arrival.folder, arrival.file, arrival.leave_in_place)
        except (Changed, FileNotFoundError):
            if arrival.stat():  # It is being written. Otherwise, another run has taken it.
                found.append(replace(arrival, refused_zip=zips.incomplete(arrival.folder, arrival.file)))
            continue
        if archive.contents.refusal or not archive.contents.members:
            found.append(replace(arrival, refused_zip=archive))
        else:
            found += [replace(arrival, file=member, folder=archive) for member in archive.files()]
    return sorted(found)


def _on_disk(location: str) -> tuple[Folder, str]:
    return DiskFolder(Path(location).parent), Path(location).name


def named(locations: Iterable[str | Path], split: Callable[[str], tuple[Folder, str]] = _on_disk) -> list[Arrival]:
    found, missing = [], []
    for location in dict.fromkeys(map(str, locations)):
        folder, name = split(location)
        file = folder.stat(name)
        if file:
            found.append(Arrival(file, folder, leave_in_place=True))
        else:
            missing.append(location)
    if missing:
        raise ConfigError(f"There is no file {listed(missing)}. Check the path; for a folder, name its files.")
    return sorted(found)


def assign(arrivals: Iterable[Arrival], sources: list[Source]) -> tuple[dict[str, list[Arrival]], list[Load]]:
    """Returns each source's files, and a report on the files that do not match exactly one source."""
    batches: dict[str, list[Arrival]] = {}
    at_top: list[Load] = []
    in_folders: list[Load] = []
    for given in arrivals:
        arrival = next((each for each in _with_parents(given) if _matches(each, sources)), given)
        matches = _matches(arrival, sources)
        cause = _why_unmatched(arrival, matches, sources)
        refusal = arrival.refused_zip and arrival.refused_zip.contents.refusal
        if not cause:
            batches.setdefault(matches[0].table_name, []).append(arrival)
        elif refusal is INCOMPLETE:
            at_top.append(Load("", arrival.name, "waiting", f"{arrival.name}: {refusal}"))
        elif refusal:
            # No source's log can take it, and it may still be arriving.
            at_top.append(Load("", arrival.name, "rejected", f"{arrival.name}: {refusal} It stays where it is."))
        else:
            reports = in_folders if "/" in arrival.name else at_top
            reports.append(Load("", arrival.name, "unmatched", f"{arrival.name} {cause}. It stays where it is."))
    shown, rest = in_folders[:UNMATCHED_IN_FOLDERS], in_folders[UNMATCHED_IN_FOLDERS:]
    if rest:
        name = counted(len(rest), "more file")
        folders = listed(sorted({load.source_filename.partition("/")[0] for load in rest}))
        shown.append(Load("", name, "unmatched", f"{name} in {folders}: unmatched too, and left in place."))
    return batches, at_top + shown


def _with_parents(arrival: Arrival) -> Iterator[Arrival]:
    """A file outside the inbox, such as an archived one, is matched by the shortest end of its path that can be."""
    if arrival.is_outside:
        names = arrival.folder.location.split("/")
        for start in range(len(names), 0, -1):
            yield replace(arrival, parents="".join(f"{name}/" for name in names[start:]))


def _matches(arrival: Arrival, sources: list[Source]) -> list[Source]:
    if arrival.refused_zip:
        # It is rejected as a load of the first source that it has a file for, whose owners are then notified.
        members = arrival.refused_zip.contents.members
        found = (_member_matches(arrival.name, path, sources) for path in members)
        return next(filter(None, found), [])[:1]
    if isinstance(arrival.folder, ZipFolder):
        zip_name = printable_name(arrival.parents + arrival.folder.file.name)
        return _member_matches(zip_name, arrival.folder.member_path(arrival.file.name), sources)
    return best_matches(arrival.name, sources)


def _member_matches(zip_name: str, path: str, sources: list[Source]) -> list[Source]:
    """A member also matches as if it lay beside its zip, with its folders or without."""
    folder = zip_name.removesuffix(base_name(zip_name))
    return best_matches(f"{zip_name}/{path}", sources, aliases=[folder + path, folder + base_name(path)])


def _why_unmatched(arrival: Arrival, matches: list[Source], sources: list[Source]) -> str | None:
    unusable = why_unusable(arrival.file.name)
    if unusable:
        return unusable
    if arrival.refused_zip and not matches:
        return "has no file to load. Remove it"
    if isinstance(arrival.folder, ZipFolder) and is_zip(arrival.name):
        return "is a zip inside a zip, which is not opened. Send it by itself"
    if "/" in arrival.name and exported_from(base_name(arrival.name)):
        return "is a DLQ export. Put it at the top of the inbox"
    if len(matches) > 1:
        return f"matches {' and '.join(each.table_name for each in matches)} equally well. Narrow a file_pattern"
    if matches:
        return None
    patterns = listed([source.file_pattern for source in sources])
    if "/" in arrival.name and not isinstance(arrival.folder, ZipFolder):
        return f"matches no source ({patterns}). A file in a folder needs a file_pattern with that folder in it"
    return f"matches no source ({patterns}). Rename it, or declare a source for it in sources/"
