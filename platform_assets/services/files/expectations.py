"""What a source expects of a file, in words for the person who sends it."""

import re
from dataclasses import dataclass

from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.sources.hidden_columns import HIDDEN
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import fields

_KINDS = {
    "text": "Text",
    "integer": "Whole number",
    "float": "Number",
    "boolean": "True or false",
    "date": "Date",
    "time": "Time of day",
    "timestamp": "Date and time",
    "instant": "Date and time, with a zone",
    "json": "JSON",
}


@dataclass(frozen=True)
class ExpectedColumn:
    name: str
    other_names: list[str]
    holds: str
    is_required: bool
    may_be_empty: bool
    is_in_grain: bool


@dataclass(frozen=True)
class Expectations:
    format: str
    keeps: str
    bad_row_share: float  # A file with a larger share of bad rows is rejected.
    columns: list[ExpectedColumn]


def expectations_of(source: Source) -> Expectations:
    # The reader makes these from an envelope or a pull, and no file has them.
    decoded = HIDDEN if source.changes and source.changes.decoded_columns() else ()
    columns = [
        ExpectedColumn(
            field.headers[0],
            list(field.headers[1:]),
            _holds(field),
            field.required,
            field.accepts_null,
            field.name in source.grain,
        )
        for field in fields(source)
        if field.name not in decoded
    ]
    keeps = re.sub("` (.*?) `", r"`\1`", mode_of(source).describe(source))  # Only Markdown needs the padding.
    return Expectations(source.format, keeps, source.validation_error_threshold, columns)


def _holds(field: ModelField) -> str:
    column = field.column
    if column.kind == "decimal":
        return f"Number, with up to {column.scale} decimal places"
    return f"Text, of up to {column.length:,} characters" if column.length else _KINDS[column.kind]
