"""Turns a table's differences into the rows to delete, update and insert, whatever the engine."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from platform_assets.core.wording import listed
from platform_assets.migration.catalog.structure import Index
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.diff.differences import as_list
from platform_assets.migration.snapshot.pairing import Pair

Row = dict[Pair, str | None]  # Values in canonical form.


@dataclass(frozen=True)
class Delete:
    key: str  # As `key_parts` has it.
    keep: int  # How many of the rows with that key stay.
    seen: list[Row]  # What the target had.
    wanted: Row  # What the copy that stays should hold, in the columns where copies differ from it.


@dataclass(frozen=True)
class Update:
    key: str
    row: Row  # All that the source has.
    changed: list[Pair]
    seen: list[Row]  # What the target had.


@dataclass(frozen=True)
class Insert:
    key: str
    row: Row
    copies: int  # How many rows have that key once this one is in.


@dataclass
class Edits:
    deletes: list[Delete] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)
    inserts: list[Insert] = field(default_factory=list)
    by_hand: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[str]:
        return sorted({each.key for edits in (self.deletes, self.updates, self.inserts) for each in edits})


@dataclass(frozen=True)
class _DifferingKey:
    key: str
    missing: list[Row]
    changed: list[Pair]
    has_surplus: bool
    source: list[Row]
    target: list[Row]


def find_edits(table: Comparison) -> Edits:
    edits, has_key, is_filtered = Edits(), bool(table.pairing.key), bool(table.table.where)
    repeated, surplus = [], []
    for each in _differing_keys(table):
        if has_key and len(each.source) > 1 and (each.changed or each.has_surplus):
            repeated.append(each.key)
        elif each.has_surplus and is_filtered:
            surplus.append(each.key)
        elif each.has_surplus:
            _trim(each, edits)
        elif each.changed:
            edits.updates.append(Update(each.key, each.source[0], each.changed, each.target))
        else:
            edits.inserts += [Insert(each.key, row, at) for at, row in enumerate(each.missing, len(each.target) + 1)]
    if is_filtered and has_key and edits.inserts:
        edits.by_hand.append("A missing row is not inserted if a row outside the table's `where` has its key.")
    if repeated:
        edits.by_hand.append(f"A key that is in the source more than once does not name one row: {named(repeated)}.")
    if surplus:
        edits.by_hand.append(
            f"No extra row is deleted, since the source may have it outside the table's `where`: {named(surplus)}."
        )
    return edits


def named(keys: Sequence[str]) -> str:
    return listed([key[:100] for key in keys])


def _trim(found: _DifferingKey, edits: Edits) -> None:
    """Deletes a key's surplus rows. The copy that is left may not be the right one, so it is updated too."""
    row = found.source[0] if found.source else {}
    wanted = {pair: value for pair, value in row.items() if any(copy[pair] != value for copy in found.target)}
    edits.deletes.append(Delete(found.key, len(found.source), found.target, wanted))
    if wanted:
        edits.updates.append(Update(found.key, row, list(wanted), found.target))


def _differing_keys(table: Comparison) -> Iterator[_DifferingKey]:
    pairs = table.pairing.pairs
    rows = f"""select {table.parts_of()} as key_parts, list({as_list(pairs)}) as rows from {{}}_suspects
        where {table.parts_of()} in (select key_parts from differences) group by 1"""
    found = table.query(
        f"""with keys as (
            select key_parts, any_value(key) as key, list("row" order by "row") filter (kind = 'missing') as missing,
                list("column") filter (kind = 'changed') as changed, bool_or(kind in ('extra', 'duplicate')) as has_surplus
            from differences group by 1
        )
        select key_parts, missing, changed, has_surplus, list_sort(s.rows), list_sort(t.rows)
        from keys left join ({rows.format("source")}) s using (key_parts) left join ({rows.format("target")}) t using (key_parts)
        order by try_cast(key as hugeint), key_parts"""
    )
    for key, missing, changed, has_surplus, source, target in found:
        yield _DifferingKey(
            key=key,
            missing=[dict(zip(pairs, json.loads(row), strict=True)) for row in missing or ()],
            changed=[pair for pair in pairs if pair.name in (changed or ())],
            has_surplus=has_surplus,
            source=[dict(zip(pairs, row, strict=True)) for row in source or ()],
            target=[dict(zip(pairs, row, strict=True)) for row in target or ()],
        )


def colliding(updates: Sequence[Update], indexes: Sequence[Index]) -> set[str]:
    """The keys of the rows that hold a unique value which another row's update needs."""
    found = set()
    for index in indexes:
        touching = [each for each in updates if any(pair.name in index.columns for pair in each.changed)]
        if not index.is_unique or len(touching) < 2:
            continue
        pairs = [pair for pair in touching[0].row if pair.name in index.columns]
        is_predictable = set(index.parts) <= {pair.name for pair in pairs} and not index.prefixes
        needed = {_loosely(each.row, pairs): each.key for each in touching}
        for each in touching:
            is_needed = any(needed.get(_loosely(row, pairs), each.key) != each.key for row in each.seen)
            if is_needed or not is_predictable or len(needed) < len(touching):
                found.add(each.key)
    return found


def _loosely(row: Row, pairs: Sequence[Pair]) -> tuple[str, ...]:
    """Without case, accents or padding, any of which the index may ignore."""
    decomposed = (unicodedata.normalize("NFKD", row[pair] or "").casefold().rstrip() for pair in pairs)
    return tuple("".join(letter for letter in text if not unicodedata.combining(letter)) for text in decomposed)
