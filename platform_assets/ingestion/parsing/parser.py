"""Parses the cells of one column of one file."""

from collections.abc import Callable, Iterable
from datetime import time
from functools import partial

from platform_assets.ingestion.parsing import dates, nested, numbers
from platform_assets.ingestion.parsing.convention import Convention
from platform_assets.warehouse.schema import Column

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)


class CellParser:
    def __init__(
        self,
        column: Column,
        decimal: str | None = None,
        date_format: str | None = None,
        values: Callable[[], Iterable[str]] = tuple,
        likely_point: bool = False,
        typed: bool = False,
        corrected: bool = False,
    ) -> None:
        """`typed` is for the text of cells that the format itself stores as numbers and dates.

        `corrected` is for a DLQ export, in which some numbers were written by us and some by a person.
        """
        self._kind, self.date_format = column.kind, date_format
        # 1.250 in a comma-separated file has a decimal point, unless the field has no room for three places.
        likely = "." if likely_point and (column.kind == "float" or column.scale >= 3) else None
        self._mark = Convention(
            "." if typed else decimal,
            partial(numbers.mark_shown_by, whole=column.kind == "integer"),
            values,
            numbers.ADVICE,
            None if corrected else likely,
            per_value=corrected,
        )
        self._order = Convention(dates.declared_order(date_format), dates.order_shown_by, values, dates.ADVICE)

    def mark_of(self, text: str) -> str | None:
        """Returns the column's decimal mark, as far as this text shows it."""
        return None if self._mark.per_value else numbers.mark_of(text, self._mark)

    def __call__(self, text: str) -> object:
        """Raises ValueError for a bad cell, and AmbiguousFormat for a column that cannot be read at all."""
        match self._kind:
            case "integer":
                number = numbers.refuse_shortened(numbers.parse_number(text, self._mark))
                if number != number.to_integral_value():
                    raise ValueError("this is not a whole number. Correct it, or declare the field as a Decimal")
                return int(number)
            case "decimal":
                return numbers.refuse_shortened(numbers.parse_number(text, self._mark))
            case "float":
                return float(numbers.parse_number(text, self._mark))
            case "boolean":
                boolean = _BOOLEANS.get(text.strip().lower())
                if boolean is None:
                    raise ValueError("this is neither true nor false. Write true or false, yes or no, 1 or 0")
                return boolean
            case "date":
                timestamp = dates.parse_datetime(text, self.date_format, self._order)
                if timestamp.time() != time():
                    raise ValueError("this has a time of day. Remove it, or declare the field as a datetime")
                return timestamp.date()
            case "timestamp" | "instant":
                return dates.parse_datetime(text, self.date_format, self._order)
            case "time":
                return dates.parse_time(text)
            case "json":
                return nested.parse_nested(text)
        return text
