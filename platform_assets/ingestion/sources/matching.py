"""Matches a file to its source by the file's path under the inbox."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from platform_assets.ingestion.sources.source import Feed, Source

EXPORT_PREFIX = "dlq-"
# In the name of a file that the console wrote from its grid. Nobody holds a copy of it to amend and send again.
FROM_GRID = "-grid-"


def exported_from(name: str) -> str | None:
    """Returns the source that a file of this name is a DLQ export of, in lower case."""
    found = re.match(rf"{EXPORT_PREFIX}(\w+)-[0-9]{{8}}-[0-9]{{6}}[^/]*\.(csv|xlsx?)(\.gz)?$", name.lower())
    return found[1] if found else None


def best_matches(name: str, sources: Iterable[Source], aliases: Sequence[str] = ()) -> list[Source]:
    """A user's source beats a feed, then the pattern with more fixed text wins. More than one is a tie.

    `aliases` are other paths by which the file may match.
    """

    def rank(source: Source) -> tuple[bool, int]:
        return not isinstance(source, Feed), len(re.sub(r"\[[^]]+]|[*?]", "", source.file_pattern))

    exported = exported_from(name)
    if exported:
        return [source for source in sources if source.table_name.lower() == exported]
    paths = [each.lower() for each in (name, *aliases)]
    names = {*paths, *(each.removesuffix(".gz") for each in paths)}
    matches = [source for source in sources if any(_matches(each, source.file_pattern.lower()) for each in names)]
    best = max(map(rank, matches), default=None)
    return [source for source in matches if rank(source) == best]


def _matches(path: str, pattern: str) -> bool:
    """`*` stays within one name. `**` stands for any number of folders, or at the end for any file below."""
    if "/" not in pattern:
        return "/" not in path and fnmatchcase(path, pattern)
    names, parts = path.split("/"), pattern.split("/")
    if parts[-1] == "**":
        parts.append("*")
    matched = {0}  # The numbers of names that the parts so far can cover.
    for part in parts:
        if part == "**" and matched:
            matched = set(range(min(matched), len(names)))
        else:
            matched = {count + 1 for count in matched if count < len(names) and fnmatchcase(names[count], part)}
    return len(names) in matched
