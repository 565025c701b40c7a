"""Advances a table's key generators past its keys, and to the source's position."""

from collections.abc import Iterator

from platform_assets.migration.catalog.structure import ColumnDefinition
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.repair.dialects import Dialect


def advances(table: Comparison, dialect: Dialect, has_writes: bool) -> Iterator[str]:
    structure = table.snapshot.structures.get("target")
    if not structure:
        return
    for column in structure.columns:
        generator = column.generator
        if not generator or generator.is_implicit:
            continue
        direction = 1 if generator.increment > 0 else -1
        used = max(_used_values(table, column, has_writes), key=lambda value: value * direction, default=None)
        if used is None:
            continue
        is_behind = has_writes if generator.next_value is None else used * direction >= generator.next_value * direction
        if is_behind:
            yield from dialect.advance(structure.name, column, used)


def _used_values(table: Comparison, column: ColumnDefinition, has_writes: bool) -> Iterator[int]:
    """Values that the generator must not hand out. It must pass the furthest of them."""
    structures = table.snapshot.structures
    yield from structures["target"].key_ranges.get(column.name, ())
    pair = next((each for each in table.pairing.pairs if each.name == column.name), None)
    if not pair:
        return
    if has_writes and table.snapshot.rows:
        value = f"try_cast({pair.slot} as bigint)"
        extremes = table.query(f"select min({value}), max({value}) from {table.whole('source', pair)}")[0]
        yield from (each for each in extremes if each is not None)
    original = structures["source"].column(pair.source.name) if "source" in structures else None
    if not original or not original.generator or not column.generator or original.generator.next_value is None:
        return
    if (original.generator.increment > 0) == (column.generator.increment > 0):
        yield original.generator.next_value - original.generator.increment
