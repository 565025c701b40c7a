"""A table's `where`, as each side applies it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from platform_assets.core.errors import ConfigError
from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.snapshot.canonical import ColumnReading, normalize
from platform_assets.migration.snapshot.pairing import Pairing
from platform_assets.migration.snapshot.transformations.derived import Batches, Derived
from platform_assets.migration.snapshot.transformations.evaluator import Evaluator


@dataclass(frozen=True)
class RowFilter:
    expression: Expression
    alias: str  # The table's name in the expression.
    inputs: Mapping[str, ColumnMetadata]  # This side's column for each name in the expression.

    @property
    def uses_derived_columns(self) -> bool:
        return any(isinstance(column, Derived) for column in self.inputs.values())

    def sql(self, dialect: str) -> str:
        return self.expression.sql(dialect, self.alias, {name: column.name for name, column in self.inputs.items()})

    def applied(self, read: Callable[[Sequence[ColumnReading]], Batches], readings: Sequence[ColumnReading]) -> Batches:
        """Filters rows as they arrive, where the engine cannot."""
        slots = {f"v{at}": column for at, column in enumerate(self.inputs.values())}
        needed = [ColumnReading.unpaired(column) for column in slots.values()]
        test = self.expression.sql("duckdb", self.alias, dict(zip(self.inputs, slots, strict=True)), alias="t")
        evaluator = Evaluator()
        for batch in read([*readings, *needed]):
            inputs = pl.DataFrame(dict(zip(slots, map(normalize, batch[len(readings) :], needed), strict=True)))
            kept = evaluator.query(inputs, slots, "t", f"select coalesce({test}, false) from t").pl().to_series()
            yield [values.filter(kept) for values in batch[: len(readings)]]


def filters_of(
    table: TableConfig, dialect: str, source: TableMetadata, target: TableMetadata | None, pairing: Pairing | None
) -> dict[str, RowFilter]:
    """By side. The expression is in the target's dialect, with the target's names."""
    if not table.where:
        return {}
    expression = Expression(table.where, dialect, f"{table.name}: where")
    names = expression.columns(table.name)
    if expression.reads_other_rows or not names:
        raise ConfigError(f"{table.name}: where must test the row's own columns, like `day >= '2020-01-01'`.")
    found = {"source": {name: source_column(name, table, source, pairing) for name in names}}
    if target:
        found["target"] = {name: target.find(name) for name in names}
    filters = {}
    for side, columns in found.items():
        absent = [name for name, column in columns.items() if not column]
        if absent:
            raise ConfigError(f"{table.name}: where uses {absent[0]}, which the {side} does not have. Correct it.")
        filters[side] = RowFilter(expression, table.name, {name: each for name, each in columns.items() if each})
    return filters


def source_column(
    name: str, table: TableConfig, source: TableMetadata, pairing: Pairing | None
) -> ColumnMetadata | None:
    """What the target's column of this name was made from. It may be a column that is not compared."""
    pairs = pairing.pairs if pairing else []
    compared = TableMetadata(table.name, None, tuple(pair.target for pair in pairs)).find(name)
    if compared:
        return next(pair.source for pair in pairs if pair.target == compared)
    old_names = {new.casefold(): old for old, new in table.column_map.items()}
    return source.find(old_names.get(name.casefold(), name))
