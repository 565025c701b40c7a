"""The text that a cell gives a field."""

import re
from datetime import time
from decimal import Decimal

from platform_assets.ingestion.parsing.dates import from_serial
from platform_assets.ingestion.readers.excel.number_formats import is_duration, masked
from platform_assets.ingestion.readers.excel.sheet import Cell
from platform_assets.ingestion.readers.layout.grid import SPREADSHEET_ERROR
from platform_assets.warehouse.schema import Column, Kind

# A bare number in a date column is a serial date from 1927 on. A smaller one is more likely a year or a mistake.
_FIRST_SERIAL, _SERIALS_END = 10_000, 100_000
# A workbook shows 15 digits. Below this they reach the cent, and what lies past them is binary noise.
_SHOWN_WHOLE = 1e13
# Noise fills nearly all of a float's digits, and starts well past the last one that means something.
_NOISY_DIGITS, _NOISE_GAP = 13, 4
_INTEGER = re.compile(r"-?[0-9]+")


def text_of(cell: Cell, column: Column, since_1904: bool) -> tuple[str, bool]:
    """The cell's text for this column, and whether the workbook stores it as a number or date.

    Raises ValueError for a cell that has no value.
    """
    if cell.kind in ("text", "timestamp"):
        return cell.value, cell.kind == "timestamp"
    if cell.kind == "error":
        raise ValueError(SPREADSHEET_ERROR)
    if cell.kind == "formula":
        raise ValueError("this formula has no stored value. Open the workbook in a spreadsheet and save it")
    number, kind = float(cell.value), column.kind
    if is_duration(cell.number_format):
        if kind not in ("text", "time"):
            raise ValueError("this is a duration. Make the field a timedelta, or format the cell as a number")
        return _duration(number), True
    if cell.kind == "date" or (kind in ("date", "timestamp", "instant") and _FIRST_SERIAL <= number < _SERIALS_END):
        return _iso_datetime(Decimal(cell.value), kind, since_1904), True
    if _INTEGER.fullmatch(cell.value):
        digits = Decimal(cell.value)
    elif kind == "float" or not abs(number) < _SHOWN_WHOLE:
        digits = Decimal(repr(number))
    else:
        digits = Decimal(f"{number:.15g}")
        if kind in ("decimal", "integer") and len(cell.value) > _NOISY_DIGITS:
            digits = _without_noise(digits, number, column.scale)
        elif kind == "text" and abs(number) >= 0.005:  # `source infer` reads amounts as text.
            digits = _without_noise(digits, number, scale=2)
    rounded_digits = 17 if "." in cell.value else 15  # A float is written with up to 17 digits.
    if abs(number) >= 1e15 and kind != "float" and len(digits.normalize().as_tuple().digits) <= rounded_digits:
        raise ValueError("a spreadsheet keeps only 15 digits of a number. Format the column as text and fill it again")
    shown = masked(digits, cell.number_format) if kind == "text" and digits.is_finite() else None
    return shown or f"{digits:f}".removesuffix(".0"), True


def _without_noise(digits: Decimal, number: float, scale: int) -> Decimal:
    """A difference keeps the error of its larger terms, so 1000.10 - 1000.00 is stored as 0.10000000000002274."""
    if _places(digits) <= scale or len(Decimal(repr(number)).as_tuple().digits) < _NOISY_DIGITS:
        return digits
    nearest = Decimal(f"{number:.{scale}f}").normalize()
    if abs(digits - nearest) >= Decimal(10) ** -(max(_places(nearest), 2) + _NOISE_GAP):
        return digits
    return nearest or Decimal(0)  # Not -0.


def _places(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def _duration(days: float) -> str:
    if not abs(days) < 1e9:
        raise ValueError("this duration is too long. Correct it")
    total = round(days * 86_400_000)
    seconds, milliseconds = divmod(abs(total), 1000)
    text = f"{'-' if total < 0 else ''}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{milliseconds:03}" if milliseconds else text


def _iso_datetime(serial: Decimal, kind: Kind, since_1904: bool) -> str:
    if 0 <= serial < 1 and (kind in ("time", "text") or not since_1904):
        return from_serial(serial, since_1904=True).time().isoformat()
    timestamp = from_serial(serial, since_1904)
    return timestamp.date().isoformat() if timestamp.time() == time() else timestamp.isoformat(" ")
