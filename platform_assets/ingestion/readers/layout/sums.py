"""Running sums of a file's number columns, as evidence that a row is a total. No value is loaded from here."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.layout.likeness import NUMERIC, is_number
from platform_assets.ingestion.sources.source import Source, model_fields

# The last two axes are the decimal mark (point, comma) and the column. An empty cell is 0.
Numbers = NDArray[np.float64]

_MAX_COLUMNS = 12
_IDENTIFIER = re.compile(r"(.*_)?(id|no|number|year)", re.IGNORECASE)


def measures_of(source: Source, batch: Batch) -> list[str]:
    """The fields that someone might sum. A model of nothing but text has those that start with a number."""
    present = [field for field in model_fields(source) if field.name in batch.cells.columns]
    if all(field.column.kind == "text" for field in present):
        names = [field.name for field in present if _starts_with_numbers(batch.cells[field.name])]
    else:
        names = [field.name for field in present if field.column.kind in NUMERIC]
    return [name for name in names if name not in source.grain and not _IDENTIFIER.fullmatch(name)][-_MAX_COLUMNS:]


def _starts_with_numbers(cells: pl.Series) -> bool:
    first = cells.head(20).drop_nulls()
    return sum(map(is_number, first)) > len(first) / 2


def numbers_of(batch: Batch, measures: Sequence[str]) -> Numbers:
    """Each row's numbers, read with either decimal mark."""
    numbers = np.empty((2, len(measures), len(batch.lines)))
    for at, name in enumerate(measures):
        text = batch.cells[name]
        point = comma = text.cast(pl.Float64, strict=False)
        if point.null_count() > text.null_count():
            point, comma = point.fill_null(_read(text, ".")), _read(text, ",")
        elif text.str.contains(r"\.[0-9]{3}$").any():
            comma = _read(text, ",")
        if batch.typed is not None:
            comma = point.zip_with(batch.typed[name].fill_null(False), comma)
        numbers[0, at], numbers[1, at] = point.fill_null(0).to_numpy(), comma.fill_null(0).to_numpy()
    numbers[~(np.abs(numbers) < 1e100)] = 0  # NaN, and what would overflow a sum.
    return numbers.transpose(2, 0, 1)


def _read(text: pl.Series, mark: str) -> pl.Series:
    digits = text.str.replace_all(f"[^0-9{mark}]+", "").str.replace(",", ".", literal=True)
    size = digits.cast(pl.Float64, strict=False)
    return (-size).zip_with(text.str.contains("[-(−]").fill_null(False), size)


def agreement(row: Numbers, sums: Numbers) -> tuple[float, int]:
    """The share of the row's numbers that equal their sums, and the most significant digits that one of those has."""
    # A report shows rounded numbers and sums the exact ones, so a fraction may be off by a cent.
    tolerance = np.where((row % 1 != 0) | (sums % 1 != 0), 0.0101, 0) * (np.abs(row) >= 1) + np.abs(row) * 1e-11
    equal = (np.abs(row - sums) <= tolerance) & (row != 0)
    best = (0.0, 0)
    for numbers, matches in zip(row, equal, strict=True):
        if matches.any():
            digits = max(len(f"{abs(each):.2f}".replace(".", "").strip("0")) for each in numbers[matches])
            best = max(best, (float(matches.sum() / np.count_nonzero(numbers)), digits))
    return best
