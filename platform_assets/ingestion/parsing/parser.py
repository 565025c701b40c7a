"""Reads the cells of one column of one file."""

from collections.abc import Callable, Iterable
from datetime import time
from functools import partial

from platform_assets.ingestion.parsing import dates, nested, numbers
from platform_assets.ingestion.parsing.convention import Convention
from platform_assets.warehouse.schema import Column

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "off", "0"), False)


class Speller:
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

        `corrected` is for a DLQ export, in which some numbers are spelled by us and some by a person.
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
            each_alone=corrected,
        )
        self._order = Convention(dates.declared_order(date_format), dates.order_shown_by, values, dates.ADVICE)

    def mark_of(self, text: str) -> str | None:
        """The mark of the whole column, as far as this text shows it."""
        return None if self._mark.each_alone else numbers.mark_of(text, self._mark)

    def __call__(self, text: str) -> object:
        """Raises ValueError for a bad cell, and Unsettled for a column that cannot be read at all."""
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
                if (truth := _TRUTHS.get(text.strip().lower())) is None:
                    raise ValueError("this is neither true nor false. Write true or false, yes or no, 1 or 0")
                return truth
            case "date":
                moment = dates.parse_moment(text, self.date_format, self._order)
                if moment.time() != time():
                    raise ValueError("this has a time of day. Remove it, or declare the field as a datetime")
                return moment.date()
            case "timestamp" | "instant":
                return dates.parse_moment(text, self.date_format, self._order)
            case "time":
                return dates.parse_time(text)
            case "json":
                return nested.parse_nested(text)
        return text
