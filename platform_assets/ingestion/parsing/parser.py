"""Parses the cells of one column of one file."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, time
from decimal import Decimal

from platform_assets.ingestion.parsing import dates, nested, numbers, times
from platform_assets.ingestion.parsing.convention import Convention
from platform_assets.ingestion.parsing.notation import PLAIN, Notation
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
        notation: Notation = PLAIN,
    ) -> None:
        """`typed` is for the text of cells that the format itself stores as numbers and dates.

        `corrected` is for a DLQ export, in which some numbers were written by us and some by a person.
        """
        if typed and date_format not in times.EPOCH_DIGITS:
            date_format = None
        self._kind, self.date_format, self._notation = column.kind, date_format, notation
        self._places = {"integer": 0, "decimal": column.scale}.get(column.kind, 2)
        # 1.250 in a comma-separated file has a decimal point, unless the field has no room for three places.
        likely = "." if likely_point and (column.kind == "float" or column.scale >= 3) else None
        self._mark = Convention(
            "." if typed else decimal,
            lambda text: numbers.mark_shown_by(numbers.without_unit(text, notation)[0], column.kind == "integer"),
            values,
            numbers.ADVICE,
            None if corrected else likely,
            per_value=corrected,
        )
        self._order = Convention(dates.declared_order(date_format), dates.order_shown_by, values, dates.ADVICE)

    def proven_options(self) -> dict[str, str]:
        """The source's options that say what the cells so far have proved."""
        if self._order.proof:
            return {"date_format": "%d/%m/%Y" if self._order.proof == dates.DAY_FIRST else "%m/%d/%Y"}
        return {"decimal": self._mark.proof} if self._mark.proof else {}

    def mark_of(self, text: str) -> str | None:
        """Returns the column's decimal mark, as far as this text shows it."""
        return None if self._mark.per_value else numbers.mark_of(text, self._mark)

    def __call__(self, text: str) -> object:
        """Raises ValueError for a bad cell, and AmbiguousFormat for a column that cannot be read at all."""
        match self._kind:
            case "integer":
                number = numbers.refuse_shortened(self._number(text))
                if number != number.to_integral_value():
                    raise ValueError("this is not a whole number. Correct it, or declare the field as a Decimal")
                return int(number)
            case "decimal":
                return numbers.refuse_shortened(self._number(text))
            case "float":
                return float(self._number(text))
            case "boolean":
                boolean = _BOOLEANS.get(text.strip().lower())
                if boolean is None:
                    raise ValueError("this is neither true nor false. Write true or false, yes or no, 1 or 0")
                return boolean
            case "date":
                timestamp = dates.parse_datetime(text, self.date_format, self._order, self._notation)
                if timestamp.time() != time():
                    raise ValueError("this has a time of day. Remove it, or declare the field as a datetime")
                return timestamp.date()
            case "timestamp" | "instant":
                return self._timestamp(text)
            case "time":
                return times.parse_time(text, self._notation.truncate_nanoseconds)
            case "json":
                return nested.parse_nested(text)
        return text

    def _number(self, text: str) -> Decimal:
        digits, is_hundredths = numbers.without_unit(text, self._notation)
        number = numbers.parse_number(digits, self._mark, self._places)
        return numbers.hundredth(number) if is_hundredths else number

    def _timestamp(self, text: str) -> datetime:
        try:
            timestamp = dates.parse_datetime(text, self.date_format, self._order, self._notation)
        except dates.NotADate:
            raise ValueError(
                "this is not a date and time. Write it like 2026-01-25 14:30:00, or set date_format on the source"
            ) from None
        offset = timestamp.utcoffset()
        if offset and offset.seconds % 60 and 1 < timestamp.year < 9999:
            return timestamp.astimezone(UTC)  # Some libraries keep an offset only to the minute.
        return timestamp
