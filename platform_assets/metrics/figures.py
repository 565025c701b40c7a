"""A day's figures: the sum of each measure for each combination of the dimensions."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Context, Decimal
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

UNKNOWN = "unknown"  # A dimension that has no value.
MAX_DIGITS = 38

Amount = Decimal | int
Totals = dict[str, Amount]  # By measure.

# Python's own context would round a sum to 28 digits.
_EXACT = Context(prec=3 * MAX_DIGITS)


@dataclass(frozen=True)
class Measure:
    name: str
    scale: int | None  # None for a whole number.
    precision: int = MAX_DIGITS

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.int64() if self.scale is None else pa.decimal128(self.precision, self.scale)

    @property
    def sql_type(self) -> str:
        return "bigint" if self.scale is None else f"decimal({self.precision}, {self.scale})"

    @property
    def zero(self) -> Amount:
        return 0 if self.scale is None else Decimal(0).scaleb(-self.scale)


def widest(measures: Iterable[Measure]) -> Measure:
    """The one of these types that has the most places, so that no value is rounded."""
    return max(measures, key=lambda measure: -1 if measure.scale is None else measure.scale)


@dataclass(frozen=True)
class Layout:
    """The columns of gold, after `date`. A dimension is always text."""

    dimensions: tuple[str, ...]
    measures: tuple[Measure, ...]

    @property
    def measure_names(self) -> list[str]:
        return [measure.name for measure in self.measures]

    @property
    def names(self) -> list[str]:
        return ["date", *self.dimensions, *self.measure_names]

    @cached_property
    def schema(self) -> pa.Schema:
        types = [pa.date32(), *(pa.string() for _ in self.dimensions), *(each.arrow_type for each in self.measures)]
        return pa.schema(zip(self.names, types, strict=True))

    @cached_property
    def empty(self) -> "Figures":
        return Figures(self, self.schema.empty_table())


GMV_LAYOUT = Layout(("subsidiary",), (Measure("gmv", scale=2, precision=18),))


@dataclass(frozen=True, eq=False)
class Figures:
    layout: Layout
    table: pa.Table  # In the layout's schema, ordered by the dimensions.

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def __eq__(self, other: object) -> bool:
        """A day with no entries is the same under any layout."""
        return isinstance(other, Figures) and (not (self or other) or self.table.equals(other.table))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """The dimensions, then the measures."""
        return zip(*(column.to_pylist() for column in self.table.columns[1:]), strict=True) if self else iter(())

    @cached_property
    def totals(self) -> Totals:
        if not self:
            return {measure.name: measure.zero for measure in self.layout.measures}
        return {name: exact_sum(self.table[name].to_pylist()) for name in self.layout.measure_names}


def runs_of(table: pa.Table, column: str) -> Iterator[tuple[Any, pa.Table]]:
    """Each value of a column that the table is ordered by, with its rows."""
    start = 0
    for run in pc.value_counts(table[column]).to_pylist():
        yield run["values"], table.slice(start, run["counts"])
        start += run["counts"]


def by_day(layout: Layout, table: pa.Table) -> dict[date, Figures]:
    """History gives a day with no entries one row, whose measures are NULL."""
    rows = table.select(layout.names).cast(layout.schema)
    rows = rows.sort_by([(name, "ascending") for name in ("date", *layout.dimensions)])
    return {
        day: layout.empty if group.column(len(layout.names) - 1).null_count else Figures(layout, group)
        for day, group in runs_of(rows, "date")
    }


def as_table(layout: Layout, days: Iterable[Figures]) -> pa.Table:
    return pa.concat_tables([layout.empty.table, *(figures.table for figures in days if figures)])


def exact_sum(amounts: Iterable[Amount]) -> Amount:
    total: Amount = 0
    for amount in amounts:
        total = _add(total, amount)
    return total


def magnitude(amount: Amount) -> Amount:
    return abs(amount) if isinstance(amount, int) else amount.copy_abs()


def _add(one: Amount, other: Amount) -> Amount:
    return one + other if isinstance(one, int) and isinstance(other, int) else _EXACT.add(one, other)


def add_up(parts: Iterable[Mapping[str, Amount]]) -> Totals:
    totals: Totals = {}
    for part in parts:
        for name, amount in part.items():
            totals[name] = _add(totals.get(name, 0), amount)
    return totals


def difference(now: Totals, was: Totals) -> Totals:
    negated = {name: -amount if isinstance(amount, int) else _EXACT.minus(amount) for name, amount in was.items()}
    return add_up([now, negated])


def format_amount(amount: Amount, signed: bool = False) -> str:
    return format(Decimal(amount), "+,f" if signed else ",f")


def format_totals(totals: Totals, signed: bool = False) -> str:
    """A single measure needs no name."""
    if len(totals) == 1:
        return format_amount(next(iter(totals.values())), signed)
    return " and ".join(f"{name} {format_amount(amount, signed)}" for name, amount in totals.items())
