"""The sheets and cells that every workbook format is read into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Cell(NamedTuple):
    # A "date" is a serial number, a "timestamp" is ISO text, and a "formula" is one with no stored value.
    kind: Literal["text", "number", "date", "timestamp", "error", "formula"]
    value: str
    number_format: str = ""
    sums_column: bool = False  # Its formula adds up other cells of its own column.
    down: int = 0  # How many more rows it is merged over.
    across: int = 0
    merged_from: int = 0  # If it only repeats a merged cell above, that cell's row.


Row = tuple[int, dict[int, Cell]]  # Its number as the sheet shows it, and its filled cells by column from 0.


class Area(NamedTuple):
    """A rectangle of cells, numbered as in a Row, with its edges."""

    top: int
    bottom: int
    left: int
    right: int


@dataclass(frozen=True)
class Sheet:
    name: str
    visible: bool
    since_1904: bool
    rows: Callable[[], Iterator[Row]]
    totals: tuple[Area, ...] = ()  # The totals rows that its tables declare.


def boolean_cell(value: object) -> Cell:
    return Cell("text", "TRUE" if value else "FALSE")
