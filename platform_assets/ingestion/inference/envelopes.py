"""Proposes `Debezium()` for a sample of envelopes, with the types of their schema where they have one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from platform_assets.ingestion.cdc import values
from platform_assets.ingestion.cdc.envelopes import Envelope
from platform_assets.ingestion.cdc.placeholder import DEFAULT_PLACEHOLDER, Placeholder
from platform_assets.ingestion.cdc.schemaless import BASE64
from platform_assets.ingestion.inference import grain as grains
from platform_assets.ingestion.inference.columns import describe, holds, spool
from platform_assets.ingestion.inference.flat_events import events_mode
from platform_assets.ingestion.inference.proposal import InferredColumn, ProposedMode
from platform_assets.ingestion.inference.types import Guess
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.json.cells import CELLS_PER_BATCH, cell_text
from platform_assets.ingestion.sources.fields import MAX_DIGITS

_OP = "_op"
_BY_LOGICAL_TYPE = {
    **dict.fromkeys(("Date", "IsoDate"), "dt.date"),
    **dict.fromkeys((*values.TIMESTAMPS, "IsoTimestamp"), "dt.datetime"),
    **dict.fromkeys((*values.TIMES, "IsoTime", "ZonedTime"), "dt.time"),
    "ZonedTimestamp": "AwareDatetime",
    "VariableScaleDecimal": "Decimal",
}
_BY_TYPE = {
    **dict.fromkeys(("int8", "int16", "int32", "int64"), "int"),
    **dict.fromkeys(("float", "double", "float32", "float64"), "float"),
    "boolean": "bool",
    "bytes": "str",
}
_TIME_NAME = r"(^|_)(at|on|date|day|time|timestamp|ts|created|updated|modified|seen)$"


class EnvelopeSample:
    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` has the column of each field."""
        self._names, self._placeholder = names, Placeholder(DEFAULT_PLACEHOLDER)
        self._schemas: dict[str, dict[str, Any]] = {}
        self._known_types: dict[str, str] = {}  # By column, where a value's own shape shows it.

    def propose(
        self, envelopes: Iterable[Envelope], table: str, scratch: Path
    ) -> tuple[list[InferredColumn], ProposedMode]:
        events = spool(self._batches(envelopes), [*self._names, _OP], scratch)
        is_live = pl.col(_OP) != "d"
        live = events.filter(is_live) if holds(events, is_live.any()) else events
        columns = [self._typed(column, live) for column in describe(live, self._names, (), likely_point=True)]
        grain = grains.grain_of_events(events, columns, table, partial(grains.inserts_each_key_once, events, _OP))
        return columns, events_mode("Debezium", grain, "Debezium()")

    def _batches(self, envelopes: Iterable[Envelope]) -> Iterator[Batch]:
        rows = (self._cells(each) for each in envelopes if each.after or each.before)
        names, done = [*self._names, _OP], 0
        while some := list(islice(rows, 1 + CELLS_PER_BATCH // len(names))):
            cells = pl.DataFrame(some, dict.fromkeys(names, pl.String), orient="row")
            lines = pl.int_range(done + 1, done + len(some) + 1, eager=True)
            done += len(some)
            yield Batch(cells, lines, {}, lambda at: {}, typed=cells.select(pl.all().is_not_null()))

    def _cells(self, envelope: Envelope) -> list[str | None]:
        self._schemas |= envelope.schemas
        image, cells = envelope.before if envelope.op == "d" else envelope.after, []
        for column in self._names.values():
            value = image.get(column)
            if self._placeholder.matches(value):
                value = None
            if values.is_variable_scale_decimal(value):
                self._known_types[column] = "Decimal"
            elif isinstance(value, list | dict):
                self._known_types[column] = "list[Any]" if isinstance(value, list) else "dict[str, Any]"
            elif column in envelope.schemas:
                with suppress(ValueError):  # Trying the source on the sample reports it.
                    value = values.decode(value, values.LogicalType.of_schema(envelope.schemas[column]), "text")
            cells.append(cell_text(value))
        return [*cells, envelope.op]

    def _typed(self, column: InferredColumn, live: pl.LazyFrame) -> InferredColumn:
        schema = self._schemas.get(column.header)
        annotation = self._known_types.get(column.header)
        if schema is None:
            return replace(column, guess=Guess(annotation) if annotation else _schemaless_guess(column, live))
        annotation = _annotation(schema, column.guess.annotation) or annotation
        guess = Guess(annotation) if annotation else column.guess
        return replace(column, guess=guess, optional=column.optional or schema.get("optional") is True)


def _annotation(schema: Mapping[str, Any], guessed: str) -> str | None:
    logical, plain = values.LogicalType.of_schema(schema), str(schema.get("type"))
    if logical.name == "Decimal" and str(logical.scale).isdecimal() and int(logical.scale) <= MAX_DIGITS:
        if int(logical.scale) == 0 and guessed == "int":
            return "int"
        fits_money = int(logical.scale) == 2 and guessed == "Money"
        return "Money" if fits_money else f"Annotated[Decimal, Field(decimal_places={int(logical.scale)})]"
    if logical.name in _BY_LOGICAL_TYPE:
        return _BY_LOGICAL_TYPE[logical.name]
    if logical.name in values.DURATIONS:
        return "int"
    if plain == "string":  # Only decimal.handling.mode=string gives a string another meaning.
        return None if guessed == "Money" or "Decimal" in guessed else "str"
    if _BY_TYPE.get(plain) == "float" and guessed == "Money":
        return "Money"
    return {"array": "list[Any]", "map": "dict[str, Any]", "struct": "dict[str, Any]"}.get(plain) or _BY_TYPE.get(plain)


def _schemaless_guess(column: InferredColumn, live: pl.LazyFrame) -> Guess:
    """With no schema, an encoded value stays as it is, and a comment says how to decode it."""
    name, guess = column.name, column.guess
    texts = live.select(pl.col(name).drop_nulls().head(100)).collect()[name]
    if texts.is_empty():
        return guess
    all_base64 = all(BASE64.fullmatch(text) for text in texts)
    if guess.annotation == "str" and all_base64 and texts.str.ends_with("=").any():
        types = f'Debezium(types={{"{name}": "Decimal(2)"}})'
        return Guess("str", f"base64; if it is a decimal, make it Money or Decimal and give its scale: {types}")
    if guess.annotation == "int" and (
        re.search(_TIME_NAME, name) or texts.str.contains(r"^1[0-9]{12}([0-9]{3})?$").all()
    ):
        if texts.str.contains(r"^-?[0-9]{1,5}$").all():
            return Guess("int", "if these are days since 1970, make it dt.date")
        types = f'Debezium(types={{"{name}": "MicroTimestamp"}})'
        return Guess("int", f"if this is a time, make it dt.datetime and give its unit, such as {types}")
    return guess
