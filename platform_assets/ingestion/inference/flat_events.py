"""Proposes `Changes` for a sample from DMS, Airbyte, Fivetran, Singer or flattened Debezium."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import polars as pl

from platform_assets.ingestion.cdc.markers import is_set, marker_of
from platform_assets.ingestion.inference import grain as grains
from platform_assets.ingestion.inference.columns import holds, is_filled, snake_case
from platform_assets.ingestion.inference.proposal import InferredColumn, ProposedMode
from platform_assets.ingestion.inference.tools import DMS, Tool, tool_of
from platform_assets.ingestion.inference.types import Guess
from platform_assets.ingestion.rejections.errors import FileError

Describe = Callable[[pl.LazyFrame, Mapping[str, str]], list[InferredColumn]]

# Where the tool's own order has a name that its user chose, or is absent. The best first.
_ORDER_NAMES = (
    r"(^|_)(seq|sequence|lsn|scn)(_(no|num|number))?$|^transact_id$",
    r"(^|_)(dms|cdc|commit)(_|$)",
    r"(^|_)(ts|timestamp|version)$|(^|_)(updated?|modified|changed?)(_|$)",
)
_ORDER_VALUE = r"^\s*([0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}.*)\s*$"
_TIME_VALUE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:"


class FlatEvents:
    def __init__(self, rows: pl.LazyFrame, names: Mapping[str, str], wrapper: str) -> None:
        """`names` has the header of each of the rows' columns."""
        self._names, self._wrapper = names, wrapper
        self._by_column = {header.removeprefix(wrapper).lower(): name for name, header in names.items()}
        self._rows = rows

    def tool(self) -> Tool | None:
        tool = tool_of(list(self._by_column))
        if tool is DMS:  # Anyone can have a column of that name.
            codes = pl.col(self._by_column["op"]).str.strip_chars().str.to_lowercase().drop_nulls()
            is_operation = codes.is_in(["i", "u", "d", "c", "r"])
            return tool if holds(self._rows, is_operation.any() & is_operation.all()) else None
        whole_record = self._by_column.get("_airbyte_data")
        if whole_record and holds(self._rows, pl.col(whole_record).str.contains('"_ab_cdc_deleted_at"').any()):
            raise FileError(
                "Airbyte wrote each record as one text, with its delete marker inside. "
                "Have it flatten the records at the root level, or write JSON Lines."
            )
        return None if whole_record else tool

    def propose(self, tool: Tool, table: str, describe: Describe) -> tuple[list[InferredColumn], ProposedMode] | None:
        """None for a file with no delete marker that lacks a key or an order too. Raises FileError."""
        data = [
            name
            for column, name in self._by_column.items()
            if self._names[name].startswith(self._wrapper) and not re.fullmatch(tool.own_columns, column)
        ]
        if not data:
            return None
        events = self._rows.filter(pl.any_horizontal(map(is_filled, data)))
        marker = next((self._by_column[each] for each in tool.markers if each in self._by_column), None)
        is_delete = self._is_delete(marker)
        order = self._own_order(tool, events, is_delete) or self._likely_order(tool, events, data)
        data = [name for name in data if name not in order]
        # A delete's other cells can be empty or made up, so they say nothing about a column.
        live = events.filter(~is_delete) if holds(events, (~is_delete).any()) else events
        columns = describe(live, {name: self._names[name] for name in data})
        grain = grains.grain_of_events(events, columns, table, self._key_test(tool, events, data, order))
        if marker is None and not (order and grains.has_key_name(grain)):
            return None
        if not order:
            raise FileError(
                f"these are events from {tool.name}, and no column orders them, as "
                f"changes={self._changes(['...'], marker)} needs. {tool.to_get_an_order}"
            )
        columns += map(_widened, describe(events, {name: self._names[name] for name in order}))
        if marker and snake_case(self._names[marker]) in (snake_case(self._names[name]) for name in data):
            # A table's own `deleted` would be matched to `__deleted` too, unless that has a field of its own.
            columns += describe(events, {marker: self._names[marker]})
        return columns, events_mode(tool.name, grain, self._changes(order, marker), tool.remark)

    def _is_delete(self, name: str | None) -> pl.Expr:
        marker = marker_of(self._names[name]) if name else None
        if name is None or marker is None:
            return pl.repeat(False, pl.len())
        return pl.col(name).map_batches(partial(is_set, marker), pl.Boolean)

    def _own_order(self, tool: Tool, events: pl.LazyFrame, is_delete: pl.Expr) -> list[str]:
        for columns in tool.orders:
            if all(column in self._by_column for column in columns):
                names = [self._by_column[column] for column in columns]
                filled = is_filled(names[0])  # The rows of a snapshot may have none.
                if holds(events, (filled.any() | (pl.len() == 0)) & (filled | ~is_delete).all()):
                    return names
        return []

    def _likely_order(self, tool: Tool, events: pl.LazyFrame, data: list[str]) -> list[str]:
        def all_match(name: str, pattern: str) -> bool:
            return holds(events, pl.col(name).fill_null("").str.contains(pattern).all())

        transaction = [self._by_column[each] for each in ("transact_id",) if each in self._by_column]
        named = [[name for name in transaction + data if re.search(pattern, name)] for pattern in _ORDER_NAMES]
        # DMS puts the column of TimestampColumnName first.
        first = [name for name in data[:1] if tool is DMS and all_match(name, _TIME_VALUE)]
        choices = [*named[0], *first, *named[1], *named[2]]
        return next(([name] for name in choices if all_match(name, _ORDER_VALUE)), [])

    def _key_test(
        self, tool: Tool, events: pl.LazyFrame, data: list[str], order: list[str]
    ) -> Callable[[list[str]], bool]:
        if tool.op in self._by_column:
            return partial(grains.inserts_each_key_once, events, self._by_column[tool.op])
        # A row has one state at a time.
        return lambda key: holds(events, pl.struct(key + order).n_unique() == pl.struct(data + order).n_unique())

    def _changes(self, order: list[str], marker: str | None) -> str:
        arguments = [f"order_by={json.dumps(order if len(order) > 1 else order[0])}"]
        if marker is not None:
            header = self._names[marker]
            code = {"op": "D", "__op": "d"}.get(header.removeprefix(self._wrapper).lower())
            arguments.append(f"deleted={json.dumps({header: code} if code else header)}")
        return f"Changes({', '.join(arguments)})"


def events_mode(tool: str, grain: list[str], changes: str, remark: str | None = None) -> ProposedMode:
    """Raises FileError if there is no grain."""
    if not grain:
        raise FileError(f"these are events from {tool}, and no column is filled in all of them. Add the table's key.")
    remarks = [f"These are events from {tool}. Check that the grain is the table's primary key."]
    if not grains.has_key_name(grain):
        remarks.append(f"No column is named like a key, so {' and '.join(grain)} is only a guess.")
    if remark:
        remarks.append(remark)
    return ProposedMode(grain, "a guess; this must be the primary key of the table that changed", changes, remarks)


def _widened(order: InferredColumn) -> InferredColumn:
    """Widens an order column's type, since a sample's times may all be midnights and its positions may look like money."""
    wider = {"dt.date": "dt.datetime", "Money": "Decimal"}.get(order.guess.annotation)
    return replace(order, guess=Guess(wider)) if wider else order
