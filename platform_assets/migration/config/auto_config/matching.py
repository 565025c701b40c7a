"""Which table of the source became which of the target."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import TableMetadata, folded

# The share of their columns that two tables must have in common to be paired by those alone.
MIN_SHARED_COLUMNS = 0.7

# A source table, a target table, and a comment on how they were paired. A table with no partner is beside None.
Match = tuple[str | None, str | None, str]


@dataclass
class Databases:
    """Both databases, by side. Each table is described only once."""

    connectors: dict[str, Connector]
    schemas: dict[str, str | None]
    described: dict[tuple[str, str], TableMetadata] = field(default_factory=dict)

    def table(self, side: str, name: str) -> TableMetadata:
        if (side, name) not in self.described:
            self.described[side, name] = self.connectors[side].describe(name, self.schemas[side])
        return self.described[side, name]


def match_tables(databases: Databases, source_tables: list[str], target_tables: list[str]) -> list[Match]:
    """Tries the most reliable method first. A method pairs no table for which it finds two candidates."""
    methods: list[tuple[Callable[[str, str], bool], str]] = [
        (lambda old, new: old == new, ""),
        (lambda old, new: folded(old) == folded(new), ""),
        (lambda old, new: _singular(old) == _singular(new), "Paired by their like names."),
        (
            lambda old, new: _shared_columns(databases, old, new) >= MIN_SHARED_COLUMNS,
            "A guess: these two are paired only by their columns.",
        ),
    ]
    matches: dict[str, Match] = {}
    unmatched = list(target_tables)
    for fits, comment in methods:
        candidates = [(old, new) for old in source_tables if old not in matches for new in unmatched if fits(old, new)]
        for old, new in candidates:
            rivals = sum(old == other_old or new == other_new for other_old, other_new in candidates) - 1
            if not rivals:
                matches[old] = (old, new, comment)
                unmatched.remove(new)
    return [*(matches.get(old, (old, None, "")) for old in source_tables), *((None, new, "") for new in unmatched)]


def _singular(name: str) -> str:
    return re.sub(r"^(tbl|t(?=_))|(ie|e)?s$|y$|e$", "", name.casefold()).replace("_", "")


def _shared_columns(databases: Databases, old: str, new: str) -> float:
    """The share of all their columns that both tables have. One column in common counts for nothing."""

    def names(side: str, table: str) -> set[str]:
        return {folded(column.name) for column in databases.table(side, table).columns if not column.parent}

    in_source, in_target = names("source", old), names("target", new)
    shared = len(in_source & in_target)
    return shared / len(in_source | in_target) if shared > 1 else 0
