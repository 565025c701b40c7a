"""The lines of an explanation: what one entry adds to a figure, or to a change in one.

A replay gives them as a table with the columns `date`, `reason`, `file`, `line` and `load_id`, and one for each of the
entry's own columns, dimensions and amounts, named with the prefixes below.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa

from platform_assets.core.queries import identifier
from platform_assets.metrics.figures import MAX_DIGITS, Figures, Totals, as_table
from platform_assets.metrics.lake import Lake

ENTRY, DIMENSION, AMOUNT = "entry:", "dimension:", "amount:"
COUNTED = "counted"  # The reason of a line that is part of a figure, and not of a change.


@dataclass(frozen=True)
class Line:
    reason: str
    entry: dict[str, Any]
    dimensions: dict[str, str | None]
    amounts: Totals
    file: str | None = None  # Of the row that decided it. It may list several, if it cannot be told which.
    line: int | None = None


def _part(row: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in row.items() if name.startswith(prefix)}


def lines_by_day(table: pa.Table) -> dict[date, list[Line]]:
    days: dict[date, list[Line]] = {}
    for row in table.to_pylist():
        amounts = {name: amount for name, amount in _part(row, AMOUNT).items() if amount is not None}
        line = Line(row["reason"], _part(row, ENTRY), _part(row, DIMENSION), amounts, row["file"], row["line"])
        days.setdefault(row["date"], []).append(line)
    return days


def _prefixed(table: pa.Table, prefix: str) -> list[str]:
    return [name for name in table.column_names if name.startswith(prefix)]


def condensed(lake: Lake, table: pa.Table, limit: int) -> pa.Table:
    """Each day's largest lines in their order, and one that sums the others."""
    amounts = {identifier(name): table.schema.field(name).type for name in _prefixed(table, AMOUNT)}
    sums = ", ".join(
        f"sum({name}){'::bigint' if pa.types.is_integer(kind) else ''} as {name}" for name, kind in amounts.items()
    )
    size = ", ".join(f"abs({name}) desc" for name in amounts)
    lake.sql.register("lines", table.append_column("position", pa.arange(0, len(table))))
    select = f"""
        with ranked as (select *, row_number() over (partition by date order by {size}, position) as rank from lines)
        from ranked where rank <= {limit}
        union all by name
        select date, format('{{:,}} other movements', count(*)) as reason, {sums}
        from ranked where rank > {limit} group by date
        order by date, position nulls last"""
    return lake.sql.sql(select).to_arrow_table()


def unexplained_days(lake: Lake, lines: pa.Table, before: Iterable[Figures], after: Iterable[Figures]) -> list[date]:
    """The days on which the figures `before` and the lines do not add up to the figures `after`, in some dimension."""
    signed = [(1, lines.select(["date", *_prefixed(lines, DIMENSION), *_prefixed(lines, AMOUNT)]))]
    for sign, side in ((1, [each for each in before if each]), (-1, [each for each in after if each])):
        for layout in {figures.layout for figures in side}:
            names = [DIMENSION + name for name in layout.dimensions] + [AMOUNT + name for name in layout.measure_names]
            rows = as_table(layout, (figures for figures in side if figures.layout == layout))
            signed.append((sign, rows.rename_columns(["date", *names])))
    parts, dimensions, amounts = [], set[str](), set[str]()
    for number, (sign, rows) in enumerate(signed):
        lake.sql.register(f"explained_{number}", rows)
        columns = ["date", *map(identifier, _prefixed(rows, DIMENSION))]
        for name in _prefixed(rows, AMOUNT):
            scales = [
                getattr(each.schema.field(name).type, "scale", 0) for _, each in signed if name in each.schema.names
            ]
            exact = f"{identifier(name)}::decimal({MAX_DIGITS}, {max(scales)})"
            columns.append(f"{'-' if sign < 0 else ''}{exact} as {identifier(name)}")
        parts.append(f"select {', '.join(columns)} from explained_{number}")
        dimensions |= {*_prefixed(rows, DIMENSION)}
        amounts |= {*_prefixed(rows, AMOUNT)}
    gaps = lake.sql.execute(
        f"select distinct date from ({' union all by name '.join(parts)}) "
        f"group by {', '.join(['date', *map(identifier, dimensions)])} "
        f"having {' or '.join(f'sum({identifier(name)}) <> 0' for name in amounts)} order by date"
    )
    return [day for (day,) in gaps.fetchall()]


@dataclass(frozen=True)
class LineColumns:
    """Lines as the rows of one table, though those of different versions may have different columns."""

    entry: Sequence[str]
    dimensions: Sequence[str]
    amounts: Sequence[str]
    labels: Mapping[str, str]

    def including(self, lines: Iterable[Line]) -> "LineColumns":
        entry, dimensions, amounts = (dict.fromkeys(names) for names in (self.entry, self.dimensions, self.amounts))
        for line in lines:
            entry |= line.entry
            dimensions |= line.dimensions
            amounts |= line.amounts
        return LineColumns(list(entry), list(dimensions), list(amounts), self.labels)

    @property
    def names(self) -> list[str]:
        amounts = (self.labels.get(name, name) for name in self.amounts)
        return ["reason", *self.entry, *self.dimensions, *amounts, "file", "line"]

    def cells(self, line: Line) -> list[Any]:
        return [
            line.reason,
            *map(line.entry.get, self.entry),
            *map(line.dimensions.get, self.dimensions),
            *map(line.amounts.get, self.amounts),
            line.file,
            line.line,
        ]
