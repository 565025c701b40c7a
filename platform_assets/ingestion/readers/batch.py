"""The protocol that every reader implements, and the batch of rows that it yields."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from platform_assets.ingestion.cdc.origins import Origin
from platform_assets.ingestion.rejections.errors import FileError, RowError


@dataclass(frozen=True)
class Batch:
    cells: pl.DataFrame  # A text column for each field that the file has. An empty cell is null.
    lines: pl.Series  # Where an editor shows each row.
    headers: Mapping[str, str]  # What the file calls each field.
    record: Callable[[int], dict[str, str | None]]  # A row as the file has it, surplus columns too.
    damage: Mapping[int, RowError] = field(default_factory=dict)  # Rows that are bad whatever their values.
    # True for cells that the format itself stores as a number or a date. Their text has a decimal
    # point and ISO dates, whatever way the file's other cells are formatted.
    typed: pl.DataFrame | None = None
    # By line: rows that look like several run together. If one is bad, so is the file.
    suspect: Mapping[int, FileError] = field(default_factory=dict)
    # The line, column and value of each delete marker that is set in a column which the source does not read.
    marked: pl.DataFrame | None = None
    # In a format with no header: the fields that have cells here, though no record so far has had their key.
    unseen: frozenset[str] = frozenset()
    # In a format with no header: the keys so far that are no field's.
    surplus: tuple[str, ...] | None = None
    origins: frozenset[Origin] = frozenset()  # Of the file's events so far, where they name theirs.
    grid: pl.DataFrame | None = None  # In a format like a sheet: the file's columns in its order, the model's or not.


@dataclass(frozen=True)
class FileLayout:
    """The columns that a file appears to have, when no source declares them."""

    names: list[str]
    lists: set[str] = field(default_factory=set)  # Columns that hold several values.
    options: dict[str, object] = field(default_factory=dict)  # What a source must set to find these columns.


class Reader(Protocol):
    notes: list[str]  # What was left out on purpose, such as a title. Complete after the last batch.
    likely_point: bool  # Whether the layout makes a decimal point likelier than a decimal comma.

    @property
    def unit(self) -> str:
        """What this format calls a position: line, row or record."""

    def batches(self) -> Generator[Batch]:
        """Reads from the start, however often it is called. Raises FileError."""

    def layout(self) -> FileLayout: ...
