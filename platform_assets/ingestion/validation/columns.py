"""Validates a column at a time: the fast path takes the plainly valid cells, and pydantic each other distinct value."""

import polars as pl
from pydantic import EmailStr

from platform_assets.ingestion.parsing.dates import leaves_iso_alone
from platform_assets.ingestion.parsing.parser import CellParser
from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.validation import fast_path, whole_column
from platform_assets.ingestion.validation.pydantic_path import INVALID, PydanticValidator
from platform_assets.ingestion.validation.schema import layers
from platform_assets.ingestion.validation.storable import dtype_of
from platform_assets.ingestion.validation.user_validators import apply_validators

_NUMBERS = {("int", "integer"), ("decimal", "decimal"), ("float", "float")}
_VALID = pl.Series([True])


class ColumnValidator:
    def __init__(self, validator: PydanticValidator, field: ModelField) -> None:
        self._pydantic, self._field = validator, field
        *outer, self._type = layers(validator.schema.declared[field.name])
        steps = [
            (layer["type"], layer["function"]["function"]) for layer in outer if layer["type"].startswith("function")
        ]
        # A before validator runs on the way in and an after validator on the way out, however they nest.
        self._before = [function for kind, function in steps if kind == "function-before"]
        self._after = [function for kind, function in reversed(steps) if kind == "function-after"]
        self._plain = all(kind != "function-wrap" for kind, _ in steps)
        self._email = bool(self._after) and getattr(self._after[0], "__self__", None) is EmailStr
        if self._email:
            self._after = self._after[1:]

    def values(self, text: pl.Series, parser: CellParser) -> tuple[pl.Series, pl.Series]:
        """Each cell's value, and whether it is valid."""
        values = self._fast_path(text, parser)
        if not values.has_nulls():
            return values, _VALID.new_from_index(0, len(values))
        valid = values.is_not_null()
        if values.null_count() == text.null_count():  # Only the empty cells are undecided.
            empty = self._pydantic.cell(self._field, None, parser)
            if empty is None:
                return values, _VALID.new_from_index(0, len(values))
        undecided = text.filter(~valid).unique(maintain_order=True)
        results = [self._pydantic.cell(self._field, each, parser) for each in undecided]
        checked = pl.DataFrame(
            {
                "text": undecided,
                "value": pl.Series([None if each is INVALID else each for each in results], dtype=values.dtype),
                "valid": pl.Series([each is not INVALID for each in results]),
            }
        )
        found = text.to_frame("text").join(checked, on="text", how="left", nulls_equal=True, maintain_order="left")
        return values.zip_with(valid, found["value"]), valid | found["valid"].fill_null(False)

    def prepared(self, text: pl.Series) -> pl.Series:
        """Returns the cells as the parser sees them, after the field's before validators."""
        return apply_validators(self._before, text)

    def _fast_path(self, text: pl.Series, parser: CellParser) -> pl.Series:
        """Returns the value of each cell that is certainly valid, and null for those that pydantic must check."""
        column, kind = self._field.column, self._type["type"]
        expression = None
        if self._plain and (kind, column.kind) == ("str", "text"):
            text = self.prepared(text)
            expression = fast_path.valid_text(self._type, self._pydantic.schema.config)
        elif self._plain and not self._after and (kind, column.kind) in _NUMBERS:
            text = self.prepared(text)
            if (whole := whole_column.integers(text, self._type)) is not None:
                return whole
            expression = fast_path.valid_number(self._type, column, _decimal_mark(text, parser))
        elif self._plain and not self._after and kind in ("date", "datetime") and leaves_iso_alone(parser.date_format):
            text = self.prepared(text)
            if (whole := whole_column.iso_dates(text, self._type, column)) is not None:
                return whole
            expression = (
                fast_path.valid_date(self._type) if kind == "date" else fast_path.valid_datetime(self._type, column)
            )
        if expression is None:
            return pl.Series(dtype=dtype_of(column)).extend_constant(None, len(text))
        values = text.to_frame("text").select(expression).to_series()
        if self._email:
            values = values.to_frame("text").select(fast_path.valid_email(fast_path.TEXT)).to_series()
        values = apply_validators(self._after, values)
        if column.length is not None and (self._after or self._email):
            values = values.set(values.str.len_chars().gt(column.length).fill_null(False), None)
        return values


def _decimal_mark(text: pl.Series, parser: CellParser) -> str | None:
    """The mark as the first number with a fraction shows it. That is nearly always in the first few cells."""
    for cells in (text.head(100), text):
        marked = cells.filter(cells.str.contains(r"^-?[0-9]+[.,][0-9]+$"))
        if len(marked):
            return parser.mark_of(marked[0])
    return None
