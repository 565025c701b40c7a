"""Reads the column that marks deletes. A cell that is neither a delete nor a live row is never assumed to be live."""

import re
from contextlib import suppress
from datetime import datetime

import polars as pl

from platform_assets.ingestion.parsing.convention import AmbiguousFormat
from platform_assets.ingestion.parsing.parser import CellParser
from platform_assets.ingestion.sources.changes import DeleteMarker
from platform_assets.warehouse.schema import Column

_BOOLEAN_PARSER = CellParser(Column("marker", "boolean"))
_EPOCH_TIME = re.compile(r"[1-9][0-9]{8,18}(\.[0-9]+)?")
# The other values of the column `Op`: insert and update in DMS; create, update and snapshot read in Debezium.
_LIVE_OPERATIONS = ("i", "u", "c", "r")


def read_marker(marker: DeleteMarker, cells: pl.Series, date_format: str | None) -> pl.Series:
    """True for a delete, false for a live row, and null where the cell cannot be read. An empty cell is live."""
    texts = cells.str.strip_chars().fill_null("")
    meanings = {text: _is_delete(marker, text, date_format) if text else False for text in texts.unique()}
    return texts.replace_strict(meanings, return_dtype=pl.Boolean)


def advice(marker: DeleteMarker) -> str:
    if marker.value is None:
        return "this does not say whether the row is deleted. Write true or a time for a delete, else false or nothing"
    other = "I or U" if _is_operation(marker) else "its opposite"
    return f"this does not say whether the row is deleted. Write {marker.value} for a delete, else {other} or nothing"


def _is_delete(marker: DeleteMarker, text: str, date_format: str | None) -> bool | None:
    if marker.value is None:
        boolean = _boolean(text)
        if boolean is None and _is_time(text, date_format):
            return True
        return boolean
    wanted = str(marker.value).strip().casefold()
    if text.casefold() == wanted:
        return True
    if isinstance(marker.value, bool) or wanted in ("true", "false", "yes", "y"):
        boolean = _boolean(text)
        return None if boolean is None else boolean == _boolean(wanted)
    if _is_operation(marker) and text.casefold() not in _LIVE_OPERATIONS:
        return None
    return False


def _is_operation(marker: DeleteMarker) -> bool:
    return (marker.column.strip("_").casefold(), str(marker.value).casefold()) == ("op", "d")


def _boolean(text: str) -> bool | None:
    try:
        return bool(_BOOLEAN_PARSER(text))
    except ValueError:
        return None


def _is_time(text: str, date_format: str | None) -> bool:
    if _EPOCH_TIME.fullmatch(text):
        return True
    with suppress(ValueError):
        datetime.fromisoformat(text)
        return True
    try:
        CellParser(Column("marker", "timestamp"), date_format=date_format)(text)
    except AmbiguousFormat:  # It is a time whichever of its numbers is the month.
        return True
    except ValueError:
        return False
    return True
