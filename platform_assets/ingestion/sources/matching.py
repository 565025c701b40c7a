"""Matches a file to its source by the file's name."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from platform_assets.ingestion.sources.source import Feed, Source

EXPORT_PREFIX = "dlq-"


def exported_from(name: str) -> str | None:
    """Returns the source that a file of this name is a DLQ export of, in lower case."""
    found = re.match(rf"{EXPORT_PREFIX}(\w+)-[0-9]{{8}}-[0-9]{{6}}.*\.(csv|xlsx?)(\.gz)?$", name.lower())
    return found[1] if found else None


def best_matches(name: str, sources: Iterable[Source]) -> list[Source]:
    """A user's source beats a feed, then the pattern with more fixed text wins. More than one is a tie."""

    def rank(source: Source) -> tuple[bool, int]:
        return not isinstance(source, Feed), len(re.sub(r"\[[^]]+]|[*?]", "", source.file_pattern))

    exported = exported_from(name)
    if exported:
        return [source for source in sources if source.table_name.lower() == exported]
    names = {name.lower(), name.lower().removesuffix(".gz")}
    matches = [source for source in sources if any(fnmatchcase(each, source.file_pattern.lower()) for each in names)]
    best = max(map(rank, matches), default=None)
    return [source for source in matches if rank(source) == best]
