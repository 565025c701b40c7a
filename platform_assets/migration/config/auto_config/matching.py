"""Which table of the source became which of the target."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import product

from platform_assets.migration.catalog.structure import TableName
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import TableMetadata, folded

# The share of their columns that two tables must have in common to be paired by those alone.
MIN_SHARED_COLUMNS = 0.7

# A source table, a target table, and a comment on how they were paired. A table with no partner is beside None.
Match = tuple[TableName | None, TableName | None, str]
_Method = tuple[Callable[[TableName, TableName], bool], str]


@dataclass
class Databases:
    """Both databases, by side. Each table is described only once."""

    connectors: dict[str, Connector]
    described: dict[tuple[str, TableName], TableMetadata] = field(default_factory=dict)

    def table(self, side: str, table: TableName) -> TableMetadata:
        if (side, table) not in self.described:
            self.described[side, table] = self.connectors[side].describe(table.name, table.schema)
        return self.described[side, table]


def match_tables(
    databases: Databases,
    source_tables: list[TableName],
    target_tables: list[TableName],
    schemas: Mapping[str | None, str | None],
    default: str | None,
) -> list[Match]:
    """Tries the most reliable method first. A method pairs no table for which it finds two candidates.

    `schemas` has the target's schema for each of the source's, and `default` is the source's default one.
    """
    by_name: list[_Method] = [
        (lambda old, new: old.name == new.name, ""),
        (lambda old, new: folded(old.name) == folded(new.name), ""),
    ]
    guesses: list[_Method] = [
        (lambda old, new: _singular(old.name) == _singular(new.name), "Paired by their like names."),
        (
            lambda old, new: _shared_columns(databases, old, new) >= MIN_SHARED_COLUMNS,
            "A guess: these two are paired only by their columns.",
        ),
    ]
    # Where several schemas were folded into one, a plain name is the default schema's, and others may have a prefix.
    of_default: list[_Method] = [
        (lambda old, new: old.schema == default and old.name == new.name, ""),
        (lambda old, new: old.schema == default and folded(old.name) == folded(new.name), ""),
    ]
    prefixed: _Method = (lambda old, new: folded(f"{old.schema}_{old.name}") == folded(new.name), "")
    matches: dict[TableName, Match] = {}
    unmatched = list(target_tables)
    rounds = [
        ([*of_default, *by_name, prefixed], True),
        ([*by_name, prefixed], False),
        (guesses, True),
        (guesses, False),
    ]
    for methods, in_paired_schema in rounds:
        for fits, comment in methods:
            candidates = [
                (old, new)
                for old, new in product([each for each in source_tables if each not in matches], unmatched)
                if (schemas[old.schema] == new.schema) == in_paired_schema and fits(old, new)
            ]
            olds, news = Counter(old for old, _ in candidates), Counter(new for _, new in candidates)
            for old, new in candidates:
                if olds[old] == news[new] == 1:
                    across = "" if in_paired_schema else f"A guess: it was moved to the schema {new.schema}."
                    matches[old] = (old, new, f"{across} {comment}".strip())
                    unmatched.remove(new)
    return [*(matches.get(old, (old, None, "")) for old in source_tables), *((None, new, "") for new in unmatched)]


def _singular(name: str) -> str:
    return re.sub(r"^(tbl|t(?=_))|(ie|e)?s$|y$|e$", "", name.casefold()).replace("_", "")


def _shared_columns(databases: Databases, old: TableName, new: TableName) -> float:
    """The share of all their columns that both tables have. One column in common counts for nothing."""

    def names(side: str, table: TableName) -> set[str]:
        return {folded(column.name) for column in databases.table(side, table).columns if not column.parent}

    in_source, in_target = names("source", old), names("target", new)
    shared = len(in_source & in_target)
    return shared / len(in_source | in_target) if shared > 1 else 0
