"""The sheets and cells that both Excel formats are read into, and the text of a cell."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import time
from decimal import Decimal
from typing import Literal, NamedTuple

from platform_assets.ingestion.parsing.dates import from_serial
from platform_assets.ingestion.readers.layout.grid import SPREADSHEET_ERROR
from platform_assets.warehouse.schema import Kind

# A bare number in a date column is a serial date from 1927 on. A smaller one is more likely a year or a mistake.
_LIKELY_SERIALS = range(10_000, 100_000)
# A workbook shows 15 digits. Below this they reach the cent, and what lies past them is binary noise.
_SHOWN_WHOLE = 1e13


class Cell(NamedTuple):
    kind: Literal["text", "number", "date", "error", "formula"]  # A formula here is one with no stored value.
    value: str
    number_format: str = ""


Row = tuple[int, dict[int, Cell]]  # Its number as the sheet shows it, and its filled cells by column from 0.


@dataclass(frozen=True)
class Sheet:
    name: str
    visible: bool
    since_1904: bool
    rows: Callable[[], Iterator[Row]]


def text_of(cell: Cell, kind: Kind, since_1904: bool) -> tuple[str, bool]:
    """The cell's text for a field of this kind, and whether the workbook stores it as a number or date.

    Raises ValueError for a cell that has no value.
    """
    if cell.kind == "text":
        return cell.value, False
    if cell.kind == "error":
        raise ValueError(SPREADSHEET_ERROR)
    if cell.kind == "formula":
        raise ValueError("this formula has no stored value. Open the workbook in a spreadsheet and save it")
    number = float(cell.value)
    if kind in ("text", "time") and number >= 0 and "[h" in cell.number_format.lower():  # A duration, such as 36:00:00.
        minutes, seconds = divmod(round(number * 86_400), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}", True
    if cell.kind == "date" or (kind in ("date", "timestamp", "instant") and number // 1 in _LIKELY_SERIALS):
        return _iso_datetime(Decimal(cell.value), kind, since_1904), True
    if re.fullmatch(r"-?[0-9]+", cell.value):
        digits = Decimal(cell.value)
    else:
        digits = Decimal(repr(number) if kind == "float" or abs(number) >= _SHOWN_WHOLE else f"{number:.15g}")
    rounded_digits = 17 if "." in cell.value else 15  # A float is written with up to 17 digits.
    if abs(number) >= 1e15 and kind != "float" and len(digits.normalize().as_tuple().digits) <= rounded_digits:
        raise ValueError("a spreadsheet keeps only 15 digits of a number. Format the column as text and fill it again")
    text = f"{digits:f}".removesuffix(".0")
    if kind == "text" and text.isdigit() and re.fullmatch("0+", cell.number_format):
        text = text.zfill(len(cell.number_format))  # 42 that the sheet shows as 0042.
    return text, True


def _iso_datetime(serial: Decimal, kind: Kind, since_1904: bool) -> str:
    if 0 <= serial < 1 and (kind in ("time", "text") or not since_1904):
        return from_serial(serial, since_1904=True).time().isoformat()
    timestamp = from_serial(serial, since_1904)
    return timestamp.date().isoformat() if timestamp.time() == time() else timestamp.isoformat(" ")
