"""The NOT NULL columns that were not compared, which an inserted row needs all the same."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from platform_assets.migration.catalog.structure import ColumnDefinition, TableStructure
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.repair.dialects import Dialect
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.pairing import Pair


@dataclass(frozen=True)
class RequiredValues:
    columns: list[str] = field(default_factory=list)
    # By key, the literals for each source row that has it. A row with a NULL among them is left out.
    literals: dict[str, list[list[str]]] = field(default_factory=dict)


def read_required(
    table: Comparison, structure: TableStructure, dialect: Dialect, keys: Sequence[str]
) -> RequiredValues:
    compared = {pair.name for pair in table.pairing.pairs}
    names = [each.name for each in structure.columns if each.name not in compared and _needs_value(each)]
    pairs = [pair for name in names if (pair := _pair(table, name))]
    if not keys or not names or len(pairs) < len(names):
        return RequiredValues(names)
    readings = [_reading(pair, dialect) for pair in pairs]
    literals: dict[str, list[list[str]]] = {}
    for key, *values in sorted(table.read_again("source", readings, keys).drop_nulls().iter_rows()):
        literals.setdefault(key, []).append(list(map(dialect.literal, values, (pair.target for pair in pairs))))
    return RequiredValues(names, literals)


def _needs_value(column: ColumnDefinition) -> bool:
    return not (column.nullable or column.is_computed or column.generator) and column.default is None


def _pair(table: Comparison, name: str) -> Pair | None:
    old_name = next((old for old, new in table.table.column_map.items() if new == name), name)
    source, target = table.snapshot.source.find(old_name), table.snapshot.target and table.snapshot.target.find(name)
    pair = Pair(source, target, name) if source and target else None
    return pair if pair and pair.is_comparable and pair.form != "tagged" else None


def _reading(pair: Pair, dialect: Dialect) -> ColumnReading:
    keeps_spelling = dialect.stores_spellings and pair.form in ("timestamp", "date", "time")
    return ColumnReading(pair.source, "text") if keeps_spelling else pair.reading("source")
