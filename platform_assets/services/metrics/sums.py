"""Sums published gold as `metric show` does, but filtered and a page at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from platform_assets.core.queries import identifier
from platform_assets.metrics.figures import Layout
from platform_assets.metrics.gold.reading import Period
from platform_assets.metrics.history import views
from platform_assets.metrics.history.versions import History
from platform_assets.metrics.lake import Lake
from platform_assets.services.metrics.selection import Amounts, Paging, filter_sql


@dataclass(frozen=True)
class Figure:
    date: date
    dimensions: dict[str, str]
    amounts: Amounts


class Sums:
    def __init__(
        self, lake: Lake, history: History, layout: Layout, first: date, last: date, filters: Mapping[str, str]
    ) -> None:
        self._sql, self.zero = lake.sql, Amounts(layout.empty.totals)
        self._gold = views.gold_table(lake, history, layout).combine_chunks()
        test, values = filter_sql(filters, layout.names)
        self._rows, self._values = f"published_gold where {test} and date between ? and ?", [*values, first, last]

    def _select(self, groups: Sequence[str]) -> str:
        # A sum that lacks a withheld day's part would look whole, so it is NULL.
        sums = [f"if(count({name}) = count(*), sum({name}), null)" for name in map(identifier, self.zero)]
        return f"select {', '.join([*groups, *sums])} from {self._rows} group by all having count(*) > 0"

    def _fetch(self, select: str) -> list[tuple[Any, ...]]:
        self._sql.register("published_gold", self._gold)
        return self._sql.execute(select, self._values).fetchall()

    def _amounts(self, row: Sequence[Any]) -> Amounts:
        return dict(zip(self.zero, row[-len(self.zero) :], strict=True))

    def total(self) -> Amounts | None:
        """None if no row matches."""
        return next(map(self._amounts, self._fetch(self._select([]))), None)

    def by_period(self, period: Period) -> dict[date, Amounts]:
        return {row[0]: self._amounts(row) for row in self._fetch(self._select(_groups(period, ())))}

    def count(self, period: Period, split: Sequence[str]) -> int:
        distinct = f"select distinct {', '.join(_groups(period, split))} from {self._rows}"
        return int(self._fetch(f"select count(*) from ({distinct})")[0][0])

    def page(self, period: Period, split: Sequence[str], paging: Paging) -> list[Figure]:
        """The newest period first, and within it the largest of the first measure."""
        order = ", ".join(["1 desc", f"{len(split) + 2} desc", *(str(at + 2) for at in range(len(split)))])
        select = (
            f"{self._select(_groups(period, split))} order by {order} limit {paging.page_rows} offset {paging.offset}"
        )
        return [
            Figure(row[0], dict(zip(split, row[1:], strict=False)), self._amounts(row)) for row in self._fetch(select)
        ]


def _groups(period: Period, split: Sequence[str]) -> list[str]:
    return [f"date_trunc('{period}', date)::date", *map(identifier, split)]
