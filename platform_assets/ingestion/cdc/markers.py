"""The columns by which change data capture tools mark a row as deleted, and the rows in which one is set."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from platform_assets.core import limits

# A flag or a time that holds anything else counts as set, so that a word we do not know never hides a delete.
_UNSET = ["", "false", "f", "no", "n", "off", "0", "0.0", "null", "none", "nan", "nat", "n/a", "na", "\\n"]
# In a row whose cells may have shifted, another column's value can land in the marker's column.
_PLAINLY_SET = r"^(true|[0-9]{4}-[0-9]{2}-[0-9]{2}.*)$"
_SET_IN_AIRBYTE_JSON = r'"_ab_cdc_deleted_at"\s*:\s*"[^"]'


@dataclass(frozen=True)
class Marker:
    tool: str
    code: str | None = None  # What it holds for a delete, where that is not true or a time.
    is_in_envelope: bool = False


AIRBYTE_JSON = Marker("Airbyte")  # The whole record as one text, with the marker inside it.
_ENVELOPE_OP = Marker("Debezium", "d", is_in_envelope=True)

# These names mean nothing else, so they count inside any object.
_BY_NAME = {
    "__deleted": Marker("Debezium"),
    "__op": Marker("Debezium", "d"),
    "_airbyte_data": AIRBYTE_JSON,
}
# These count even after an export has changed their spacing, as in "Fivetran Deleted".
_BY_LETTERS = {
    "abcdcdeletedat": Marker("Airbyte"),
    "fivetrandeleted": Marker("Fivetran"),
    "sdcdeletedat": Marker("Singer"),
}
# These could be anyone's names, so they count only where the tool puts them.
_BY_PATH = {
    "op": Marker("DMS", "d"),
    "metadata.operation": Marker("DMS", "delete"),
    "payload.op": _ENVELOPE_OP,
    "value.op": _ENVELOPE_OP,
    "value.payload.op": _ENVELOPE_OP,
}


@lru_cache(limits.COLUMNS)
def marker_of(column: str) -> Marker | None:
    """A nested column is named `parent.child`."""
    path = column.strip().lower()
    *parents, name = path.split(".")
    if any(parent.isdigit() for parent in parents):
        return None  # An array's items are other rows.
    return _BY_PATH.get(path) or _BY_NAME.get(name) or _BY_LETTERS.get(re.sub(r"[\s_'-]+", "", name))


def is_flattened_debezium(column: str) -> bool:
    marker = marker_of(column)
    return marker is not None and marker.tool == "Debezium" and not marker.is_in_envelope


def is_set(marker: Marker, cells: pl.Series, damaged: Collection[int] = ()) -> pl.Series:
    """`damaged` has the positions of rows whose cells may have shifted."""
    text = cells.fill_null("").str.strip_chars().str.to_lowercase()
    if marker is AIRBYTE_JSON:
        return text.str.contains(_SET_IN_AIRBYTE_JSON)
    if marker.code:
        return text == marker.code
    marked = ~text.is_in(_UNSET)
    if damaged:
        positions = list(damaged)
        marked = marked.scatter(positions, text.gather(positions).str.contains(_PLAINLY_SET))
    return marked


def marked_rows(
    surplus: Mapping[str, pl.Series], lines: pl.Series, damaged: Collection[int] = ()
) -> pl.DataFrame | None:
    """The line, column and value of each set marker, in the order of the file. None if there is none.

    `surplus` has the text of columns that the source does not read.
    """
    found = []
    for column, cells in surplus.items():
        marker = marker_of(column)
        if marker is None:
            continue
        marked = is_set(marker, cells, damaged)
        if marked.any():
            rows = pl.DataFrame({"line": lines, "column": column, "value": cells}).filter(marked)
            found.append(rows)
    return pl.concat(found).sort("line", maintain_order=True) if found else None


def marked_records(markers: Sequence[Mapping[str, str | None]], lines: pl.Series) -> pl.DataFrame | None:
    """Does what `marked_rows` does for JSON, from the text of the markers that each record has."""
    columns = dict.fromkeys(column for record in markers for column in record)
    cells = {column: pl.Series([record.get(column) for record in markers], dtype=pl.String) for column in columns}
    return marked_rows(cells, lines)
