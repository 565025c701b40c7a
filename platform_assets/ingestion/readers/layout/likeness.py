"""Whether a row looks like a record of the model. This is evidence about a file's layout, and validates nothing."""

import re
from collections.abc import Mapping, Sequence

from platform_assets.ingestion.sources.fields import ModelField

NUMERIC = ("integer", "decimal", "float")

_NUMBER = re.compile(r"\W{0,3}(?:[A-Z]{1,3}\W{0,3})?\d[\d\W]{0,60}(?:[eE][+-]?\d+|[A-Z]{3})?")
_DATE = re.compile(r"(?:[^\W\d]{3,10}\W{1,2}){0,2}\d{1,4}(?:\W{0,2}\w{1,10}\W{1,2}\d|\d{3}|:\d)")
NO_VALUE = re.compile(r"\W*(n/?a|nan|null|none|nil|tbd|unknown)?\W*", re.IGNORECASE)


def is_placeholder(cell: str) -> bool:
    """Whether the cell says that a value is missing."""
    return bool(NO_VALUE.fullmatch(cell))


def is_typed(field: ModelField) -> bool:
    """Whether the field's values are written with digits."""
    return field.column.kind not in ("text", "boolean", "json")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_value(cell: str) -> bool:
    return is_number(cell) or bool(_DATE.match(cell.strip()))


def by_field(row: Sequence[str], positions: Mapping[str, int]) -> dict[str, str | None]:
    return {name: row[at] if at < len(row) else None for name, at in positions.items()}


def fits(cells: Mapping[str, str | None], fields: Sequence[ModelField]) -> bool:
    """Whether each field that needs a value has one, which is a number or a date where it must be."""
    for field in fields:
        if field.name not in cells or field.accepts_null:
            continue
        cell = (cells[field.name] or "").strip()
        if not cell and field.required:
            return False
        if cell and is_typed(field) and not is_value(cell):
            return False
    return True


def is_record(cells: Mapping[str, str | None], fields: Sequence[ModelField]) -> bool:
    """Whether the row fits, and a number or a date in its place shows that this is no accident."""
    return fits(cells, fields) and any(is_typed(field) and is_value(cells.get(field.name) or "") for field in fields)
