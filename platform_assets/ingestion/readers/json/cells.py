"""A JSON value as the text of a cell, and what can be wrong with it there."""

import json
from decimal import Decimal
from typing import Any

from platform_assets.ingestion.rejections.errors import RowError
from platform_assets.ingestion.validation.storable import json_text

CELLS_PER_BATCH = 100_000


def cell_text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    if type(value) in (int, Decimal):
        return str(value)
    text = json_text(value)
    return str(json.loads(text)) if text.startswith('"') else text  # A default such as a date or an enum's member.


def record_cells(record: Any) -> dict[str, str | None]:
    """A record as the DLQ shows it."""
    return {key: cell_text(value) for key, value in (record if isinstance(record, dict) else {"": record}).items()}


def two_keys(key: str, field: str) -> RowError:
    return RowError(key, None, "repeated_key", f"two keys could both be {field}. Keep one of them")


def nested_value(key: str, value: Any) -> RowError:
    advice = "this holds several values. Declare the field as a list, a dict or a model"
    return RowError(key, cell_text(value), "nested_value", advice)
