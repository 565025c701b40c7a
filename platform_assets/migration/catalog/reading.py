"""Reads a table's structure on both sides, as part of its snapshot."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from platform_assets.migration.catalog import inspector_for
from platform_assets.migration.catalog.structure import TableStructure
from platform_assets.migration.connectors.connector import Connector, cause_of
from platform_assets.migration.connectors.metadata import TableMetadata, folded
from platform_assets.migration.snapshot.table_snapshot import Snapshot

_WHOLE_NUMBERS = ("integer", "decimal")


def read_structures(
    connectors: Mapping[str, Connector], snapshot: Snapshot, families: Collection[str]
) -> dict[str, TableStructure]:
    """A repair needs the target's structure even if the family `structure` does not run.

    A side whose catalog cannot be read is left out, and its error is put in the snapshot: the rows can still be compared.
    """
    inspectors = {side: inspector for side in ("source", "target") if (inspector := inspector_for(connectors[side]))}
    structures: dict[str, TableStructure] = {}

    @contextmanager
    def recording_errors(side: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            structures.pop(side, None)
            snapshot.structure_errors[side] = cause_of(error, connectors[side].endpoint)

    for side, inspector in inspectors.items():
        if side == "target" or "structure" in families:
            with recording_errors(side):
                structures[side] = inspector.table(getattr(snapshot, side))
    generated = {folded(each.name) for table in structures.values() for each in table.columns if each.generator}
    for pair in snapshot.pairing.pairs if snapshot.pairing else ():
        names = {folded(pair.source.name), folded(pair.target.name)}
        if names & generated:
            generated |= names
    for side in list(structures):
        table: TableMetadata = getattr(snapshot, side)
        keys = [each.name for each in table.columns if folded(each.name) in generated and each.kind in _WHOLE_NUMBERS]
        with recording_errors(side):
            ranges = {name: inspectors[side].key_range(table, name) for name in keys}
            found = {name: each for name, each in ranges.items() if each}
            upcoming = {each.name: each.generator.next_value for each in structures[side].columns if each.generator}
            collisions = frozenset(
                name
                for name, key in upcoming.items()
                if key is not None
                and name in found
                and found[name].lowest <= key <= found[name].highest
                and inspectors[side].holds(table, name, key)
            )
            structures[side] = replace(structures[side], key_ranges=found, collisions=collisions)
    return structures
