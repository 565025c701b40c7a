"""The fast path's first try: one strict cast of a column in which every cell is plain, as in most exports.

Each function returns None unless all the filled cells are certainly valid. `fast_path` then takes them one by one.
"""

from typing import cast

import polars as pl
import pyarrow as pa

from platform_assets.ingestion.validation.fast_path import BOUNDS, ISO_DATETIME, has_only
from platform_assets.ingestion.validation.schema import Schema
from platform_assets.warehouse.schema import Column

_FIRST_YEAR = "1000"  # Arrow takes the year 0, and Python does not.


def integers(text: pl.Series, schema: Schema) -> pl.Series | None:
    """Polars casts only a sign and ASCII digits."""
    bounds = {name: schema[name] for name in BOUNDS.keys() & schema.keys()}
    if schema["type"] != "int" or not has_only(schema, *BOUNDS):
        return None
    values = text.cast(pl.Int64, strict=False)
    if values.null_count() > text.null_count() or cast(int, text.str.len_bytes().max() or 0) > 18:
        return None
    if bounds and values.null_count() < len(values):
        ends = values.min(), values.max()
        if not all(BOUNDS[name](end, bound) for name, bound in bounds.items() for end in ends):
            return None
    return values


def iso_dates(text: pl.Series, schema: Schema, column: Column) -> pl.Series | None:
    if schema["type"] == "date":
        return _parsed(text, pa.date32()) if has_only(schema) and _has_length(text, len("2026-01-25")) else None
    if not has_only(schema, "microseconds_precision", "tz_constraint"):
        return None
    zone = {None: "Z?", "aware": "Z", "naive": ""}.get(schema.get("tz_constraint"))
    if zone is None:
        return None
    # Arrow takes other forms too, but none of this length without a zone, and it refuses a zone here.
    if zone == "Z" or not _has_length(text, len("2026-01-25 14:30:00")):
        if not text.str.contains(f"{ISO_DATETIME}{zone}$").all():
            return None
        text = text.str.strip_suffix("Z")
    return _parsed(text, pa.timestamp("us"), is_utc=column.kind == "instant")


def _has_length(text: pl.Series, length: int) -> bool:
    return (text.str.len_bytes() == length).all()


def _parsed(text: pl.Series, arrow_type: pa.DataType, is_utc: bool = False) -> pl.Series | None:
    if (text < _FIRST_YEAR).any():
        return None
    try:
        values = text.to_arrow().cast(arrow_type)
    except pa.ArrowInvalid:
        return None
    return pl.Series(values.cast(pa.timestamp("us", "UTC")) if is_utc else values)
