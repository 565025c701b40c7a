"""All that decides a custom metric's entries and figures. Each version stores it, and is replayed by it."""

import re
from typing import Any

from pydantic import BaseModel

from platform_assets.core.queries import identifier, literal
from platform_assets.metrics.figures import UNKNOWN, Layout, Measure
from platform_assets.metrics.history.provenance import Rules

DAY = "_day"  # The column that silver adds to the query's.

_WHOLE_NUMBER = re.compile("U?(TINYINT|SMALLINT|INTEGER|BIGINT)")
_DECIMAL = re.compile(r"DECIMAL\(\d+,\s*(\d+)\)")


def measure_of(name: str, sql_type: str) -> Measure | None:
    """None if the type cannot be summed exactly."""
    decimal = _DECIMAL.fullmatch(sql_type)
    if decimal:
        return Measure(name, int(decimal[1]))
    return Measure(name, None) if _WHOLE_NUMBER.fullmatch(sql_type) else None


def is_day_or_time(sql_type: str) -> bool:
    return bool(re.fullmatch("DATE|TIMESTAMP[A-Z_ ]*", sql_type))


class EntryRules(BaseModel, frozen=True):
    query: str
    inputs: dict[str, dict[str, Any]]  # For each name that the query reads, what decides its rows.
    columns: dict[str, str]  # With their types.
    key: tuple[str, ...]
    date: str
    timezone: str
    dimensions: tuple[str, ...]
    measures: tuple[str, ...]

    @property
    def stored(self) -> Rules:
        return Rules(self.model_dump(mode="json", include={"dimensions", "measures"}), self.model_dump(mode="json"))

    @property
    def layout(self) -> Layout:
        measures = (measure_of(name, self.columns[name]) for name in self.measures)
        return Layout(self.dimensions, tuple(filter(None, measures)))

    @property
    def entry_columns(self) -> tuple[str, ...]:
        """What names an entry, besides its dimensions and measures."""
        return tuple(name for name in self.key or self.columns if name not in (*self.dimensions, *self.measures))

    @property
    def converts_times(self) -> bool:
        return self.timezone != "UTC" and self.columns[self.date] != "DATE"

    def entries(self, rows: str, extra: str = "") -> str:
        """Silver, from a table expression with the query's columns."""
        columns = [f"{identifier(name)}::{sql_type} as {identifier(name)}" for name, sql_type in self.columns.items()]
        return f"select {', '.join(filter(None, [*columns, f'{self._day} as {DAY}', extra]))} from {rows}"

    @property
    def _day(self) -> str:
        """A time with no zone is UTC. A day outside the calendar, such as infinity, counts as missing."""
        column, sql_type = identifier(self.date), self.columns[self.date]
        if not self.converts_times:
            day = f"{column}::date"
        else:
            # Going through the epoch spares a call to ICU, which is the slowest part of a simple query.
            instant = column if "ZONE" in sql_type else f"make_timestamptz(epoch_us({column}::timestamp))"
            day = f"timezone({literal(self.timezone)}, {instant})::date"
        return f"case when {column} between date '0001-01-02' and date '9999-12-30' then {day} end"

    def dimension(self, name: str) -> str:
        return f"coalesce({identifier(name)}::varchar, {literal(UNKNOWN)})"

    def sums(self, entries: str) -> str:
        """Each figure, and the number of `_entries` behind it. Whole numbers may be wider than gold stores them."""
        columns = [f"{DAY} as date", *(f"{self.dimension(name)} as {identifier(name)}" for name in self.dimensions)]
        groups = ", ".join(str(at) for at in range(1, len(columns) + 1))
        columns += [f"coalesce(sum({name}), 0) as {name}" for name in map(identifier, self.measures)]
        return f"select {', '.join(columns)}, count(*) as _entries from {entries} group by {groups}"
