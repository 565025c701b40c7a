"""Proposes the names and the header options of a table that has no source yet."""

import re
from collections import Counter
from collections.abc import Sequence

from platform_assets.ingestion.readers.batch import FileLayout
from platform_assets.ingestion.readers.layout.header import likely_header
from platform_assets.ingestion.readers.layout.heading import joined_names
from platform_assets.ingestion.readers.layout.likeness import is_placeholder, is_value


def likely_layout(head: Sequence[Sequence[str]]) -> FileLayout:
    """`head` has the file's first rows after `skip_rows`."""
    rows = [list(row) for row in head if any(map(str.strip, row))]
    names = likely_header(rows)
    if not rows:
        return FileLayout(names)
    at = rows.index(names) if names else 0
    below = rows[at + 1 :]
    if _has_no_header(rows, at):
        width = Counter(map(len, rows)).most_common(1)[0][0]
        return FileLayout([f"column_{number}" for number in range(1, width + 1)], options={"header": False})
    if not names and below and len(rows[0]) == len(below[0]) and all(rows[0]) and _stands_out(rows[0], below):
        names = rows[0]
    if names and len(below) > 1 and _continues_header(below[0], below[1:]):
        return FileLayout(joined_names([names, below[0]]), options={"header_rows": 2})
    # Groups over names that repeat, or that leave a column to its group's name alone.
    filled = [name.strip() for name in names if name.strip()]
    if at and sum(map(bool, rows[at - 1])) > 1 and len(set(filled)) < len(filled):
        return FileLayout(joined_names([rows[at - 1], names]), options={"header_rows": 2})
    if at and sum(map(bool, rows[at - 1])) > 1 and not any(map(is_value, rows[at - 1] + names)) and "" in names[:1]:
        return FileLayout(joined_names([rows[at - 1], names]), options={"header_rows": 2})
    if not names and len(below) > 1 and not any(map(is_value, rows[0])) and _continues_header(below[0], below[1:]):
        return FileLayout(joined_names(rows[:2]), options={"header_rows": 2})
    return _from_sparse_header(rows, at) or FileLayout(names)


def _from_sparse_header(rows: list[list[str]], at: int) -> FileLayout | None:
    """Neither row of a header of two may be full, and then the first full row is data."""
    if at < 2 or not any(map(is_value, rows[at])) or any(map(is_value, rows[at - 2] + rows[at - 1])):
        return None
    names = joined_names(rows[at - 2 : at])
    return FileLayout(names, options={"header_rows": 2}) if all(names) and len(names) == len(rows[at]) else None


def _shape(row: Sequence[str]) -> set[int]:
    return {at for at, cell in enumerate(row) if is_value(cell)}


def _has_no_header(rows: list[list[str]], at: int) -> bool:
    """The first row has numbers or dates where the next do. Years and days can be names too, but come in a run."""
    shape = _shape(rows[0])
    if not shape or len(rows[0]) != len(rows[min(1, len(rows) - 1)]) or not _shape(rows[at]):
        return False
    values = [rows[0][each].strip() for each in sorted(shape)]
    are_periods = len(values) > 1 and values == sorted(set(values)) and len(set(map(len, values))) == 1
    if len(values[0]) >= 4 and values[0][:2] in ("19", "20") and (are_periods or values[0].isdigit()) and min(shape):
        return False
    return any(shape <= _shape(row) for row in rows[1:6]) and not _stands_out(rows[0], rows[1:])


def _stands_out(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a cell is unlike all the values under it, as the names "Q1", "Jan 2026" and "15-64" are."""
    for at, cell in enumerate(row):
        column = [each[at] for each in below if at < len(each) and not is_placeholder(each[at])]
        has_values = column and all(map(is_value, column))
        if has_values and not is_placeholder(cell) and _form(cell) not in map(_form, column):
            return True
    return False


def _form(cell: str) -> tuple[bool, bool]:
    """Whether it has letters, and whether it is a range or a date."""
    return bool(re.search(r"(?![eE][+-]?\d+$)[^\W\d]", cell)), bool(re.search(r"\d[-/]\d", cell))


def _continues_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """A row of words, over two or more columns that have only numbers or dates."""
    valued = set.intersection(*(_shape(each) for each in below[:3]))
    worded = [at for at in valued if at < len(row) and not is_placeholder(row[at])]
    return not _shape(row) and len(worded) >= 2
