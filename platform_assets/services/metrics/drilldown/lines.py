"""Filters, sums and pages the lines of a replay. The latest replays are cached, so that paging is quick."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import duckdb
import pyarrow as pa

from platform_assets.core.limits import MB
from platform_assets.core.queries import identifier
from platform_assets.metrics.figures import UNKNOWN
from platform_assets.metrics.history.lines import AMOUNT, DIMENSION, ENTRY
from platform_assets.metrics.lake import Lake
from platform_assets.services.metrics.recent import RecentResults
from platform_assets.services.metrics.selection import Amounts, Paging, filter_sql

_recent: RecentResults[pa.Table] = RecentResults(200 * MB, size=lambda table: max(table.nbytes, MB))


@dataclass(frozen=True)
class EntryLine:
    date: date
    version: int
    reason: str
    entry: dict[str, str | None]
    dimensions: dict[str, str]
    amounts: Amounts
    file: str | None  # It lists several if it cannot be told which.
    line: int | None
    load_id: int | None


@dataclass(frozen=True)
class LinePage:
    lines: list[EntryLine]
    total: Amounts  # Of all pages.
    paging: Paging


@dataclass(frozen=True)
class Reason:
    reason: str
    entries: int
    change: Amounts


def no_lines(page: int) -> LinePage:
    return LinePage([], {}, Paging(page, 0))


class Lines:
    def __init__(self, lake: Lake, key: Hashable, replay: Callable[[], pa.Table], filters: Mapping[str, str]) -> None:
        self._sql, self._table = lake.sql, _recent.get(key, replay)
        self._test, self._values = filter_sql(filters, self._table.column_names, DIMENSION)
        self._measures = self._named(AMOUNT)
        self._sums = ", ".join(f"sum({identifier(AMOUNT + name)})" for name in self._measures)

    def _named(self, prefix: str) -> list[str]:
        return [name.removeprefix(prefix) for name in self._table.column_names if name.startswith(prefix)]

    def _select(self, columns: str, rest: str = "", *values: object) -> duckdb.DuckDBPyRelation:
        self._sql.register("replayed", self._table)
        return self._sql.sql(
            f"select {columns} from replayed where {self._test} {rest}", params=[*self._values, *values]
        )

    def by_reason(self) -> list[Reason]:
        size = f"abs(sum({identifier(AMOUNT + self._measures[0])}))"
        found = self._select(f"reason, count(*), {self._sums}", f"group by 1 order by {size} desc, 1").fetchall()
        return [Reason(reason, count, dict(zip(self._measures, sums, strict=True))) for reason, count, *sums in found]

    def page(self, page: int, reason: str | None = None) -> LinePage:
        test, values = ("and reason = ?", [reason]) if reason else ("", [])
        count, *sums = self._select(f"count(*), {self._sums}", test, *values).fetchall()[0]
        paging = Paging(page, count)
        order = f"{test} order by date, version, position limit {paging.page_rows} offset {paging.offset}"
        rows = self._select("*", order, *values).to_arrow_table().to_pylist()
        return LinePage(list(map(self._line, rows)), dict(zip(self._measures, sums, strict=True)), paging)

    def _line(self, row: Mapping[str, Any]) -> EntryLine:
        dimensions = {name: row[DIMENSION + name] for name in self._named(DIMENSION)}
        return EntryLine(
            date=row["date"],
            version=row["version"],
            reason=row["reason"],
            entry={name: row[ENTRY + name] for name in self._named(ENTRY)},
            dimensions={name: UNKNOWN if value is None else value for name, value in dimensions.items()},
            amounts={name: row[AMOUNT + name] for name in self._measures},
            file=row["file"],
            line=row["line"],
            load_id=row["load_id"],
        )
