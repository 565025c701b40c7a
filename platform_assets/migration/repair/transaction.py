"""A repair for each table, and the order in which one transaction runs them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from pydantic import BaseModel

from platform_assets.migration.catalog.structure import ForeignKey, TableName


class Repair(BaseModel):
    table: TableName | None = None  # Earlier releases did not store it.
    structure: list[str] = []
    before: list[str] = []  # These suspend triggers and create temporary tables, and `after` undoes that.
    deletes: list[str] = []
    writes: list[str] = []
    removals: list[str] = []  # Only earlier releases wrote these: deletes that come after every write.
    after: list[str] = []
    sequences: list[str] = []
    by_hand: list[str] = []  # What no statement here repairs.
    foreign_keys: list[ForeignKey] = []  # Its own, and those that refer to it.
    has_inserts: bool = False
    updated_columns: list[str] = []

    @property
    def events(self) -> set[Literal["insert", "update", "delete"]]:
        """The kinds of trigger that its statements would fire."""
        found: set[Literal["insert", "update", "delete"]] = set()
        if self.has_inserts:
            found.add("insert")
        if self.updated_columns:
            found.add("update")
        if self.deletes:
            found.add("delete")
        return found

    def updates(self, columns: Sequence[str]) -> bool:
        return not set(columns).isdisjoint(self.updated_columns)


@dataclass(frozen=True)
class Transaction:
    structure: list[str]
    before: list[str]
    rows: list[str]
    after: list[str]
    sequences: list[str]
    foreign_keys: list[ForeignKey]  # Those that the rows could break.
    unordered_keys: list[
        ForeignKey
    ]  # Those of them that the order of the rows does not satisfy, or that would cascade.


def combine(repairs: Sequence[Repair], sequences: Sequence[str] = ()) -> Transaction:
    """Deletes come first, so that unique values are free, and go from children to parents. Writes go the other way."""
    by_table = {each.table: each for each in repairs if each.table}
    known = {(key.table, key.name, key.columns): key for each in repairs for key in each.foreign_keys}
    ends = [(key, by_table.get(key.table, Repair()), by_table.get(key.parent, Repair())) for key in known.values()]
    at_risk = [
        (key, child, parent)
        for key, child, parent in ends
        if child.has_inserts or child.updates(key.columns) or parent.deletes or parent.updates(key.parent_columns)
    ]
    ordered = [key for key, child, parent in at_risk if _order_suffices(key, child, parent)]
    tables, ordered = _parents_first(list(by_table), ordered)
    place: dict[TableName | None, int] = {table: at for at, table in enumerate(tables)}
    in_order = sorted(repairs, key=lambda each: place.get(each.table, len(place)))

    rows = [statement for each in reversed(in_order) for statement in each.deletes]
    rows += [statement for each in in_order for statement in each.writes]
    rows += [statement for each in reversed(in_order) for statement in each.removals]
    return Transaction(
        structure=[statement for each in repairs for statement in each.structure],
        before=[statement for each in repairs for statement in each.before],
        rows=rows,
        after=[statement for each in repairs for statement in each.after],
        sequences=[*(statement for each in repairs for statement in each.sequences), *sequences],
        foreign_keys=[key for key, _, _ in at_risk],
        unordered_keys=[key for key, _, _ in at_risk if key not in ordered],
    )


def _order_suffices(key: ForeignKey, child: Repair, parent: Repair) -> bool:
    if key.table == key.parent or parent.updates(key.parent_columns):
        return False
    if not parent.deletes:
        return True
    # A child may point to a deleted row until its own update, or to one whose value comes back in an inserted row.
    is_freed_first = not child.updates(key.columns) and not parent.has_inserts
    return is_freed_first and key.on_delete in ("no action", "restrict")


def _parents_first(tables: list[TableName], keys: list[ForeignKey]) -> tuple[list[TableName], list[ForeignKey]]:
    """The tables in order, and the keys that it respects: all but one link of each cycle."""
    while True:
        parents = {table: [key.parent for key in keys if key.table == table] for table in tables}
        try:
            return list(TopologicalSorter(parents).static_order()), keys
        except CycleError as error:
            parent, child = error.args[1][:2]
            keys = [key for key in keys if (key.parent, key.table) != (parent, child)]
