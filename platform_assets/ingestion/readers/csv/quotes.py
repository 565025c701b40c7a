"""Tells a value of several lines from rows that two lone quote marks, such as dittos or inches, have run together."""

import re
from collections.abc import Sequence

from platform_assets.ingestion.readers.csv.dialect import Dialect
from platform_assets.ingestion.readers.layout.header import Header
from platform_assets.ingestion.readers.layout.likeness import by_field, fits, is_record
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.fields import ModelField

# A value over this many lines, each with just the header's separators, is rows that two stray quotes have swallowed.
_SWALLOWED_ROWS = 4


def open_quote(line: int, text: str = "") -> FileError:
    escape = ' If a backslash escapes quotes in this file, set escape="\\\\".' if '\\"' in text else ""
    return FileError(
        "a quote opens here and is not closed in its row, so the rows after it cannot be told apart. "
        'Close it, write a quote inside a value as "", or send the file again if it was cut off. '
        f"If quote marks are only text in this file, set quoting=False on the source.{escape}",
        line,
    )


def swallows_rows(lines: Sequence[str], dialect: Dialect, header: Header, fields: Sequence[ModelField]) -> bool:
    """Whether the lines of what was parsed as one row are surely several."""
    widths = range(header.named, len(header.names) + 1)
    rows = [_alone(line, dialect, widths) for line in lines if line.strip()]
    if len(rows) < 2 or len(header.names) < 2:
        return len(rows) > 1 and rows[0] == rows[-1] == ['"']
    first, last = rows[0], rows[-1]
    if len(first) not in widths or len(last) not in widths:
        return False
    ends = [by_field(row, header.positions) for row in (first, last)]
    are_records = all(is_record(cells, fields) for cells in ends)
    if header.named > 2 and all(len(row) in widths for row in rows):
        starts = {re.sub("[0-9]+", "0", row[0]) for row in rows}
        numbered = len(starts) == 1 and "0" in starts.pop()  # Each line starts with an id like the row's own.
        if numbered or are_records or len(rows) >= _SWALLOWED_ROWS:
            return True
    opens_alone = '"' in map(str.strip, first)
    closes_alone = '"' in map(str.strip, last)
    closes_as_inches = any(re.fullmatch(r'[^"]*\d ?"', cell) for cell in last)
    if opens_alone and closes_alone:
        return header.named > 2 or all(fits(cells, fields) for cells in ends)
    if header.named == 2:  # Any line with one separator has that width, so the ids must follow each other too.
        ids = [int(row[0]) for row in rows if re.fullmatch("[0-9]{1,18}", row[0])]
        return len(ids) == len(rows) and ids == list(range(ids[0], ids[0] + len(ids)))
    if closes_alone or (opens_alone and closes_as_inches):
        return all(fits(cells, fields) for cells in ends)
    return (opens_alone or closes_as_inches) and are_records


def _alone(line: str, dialect: Dialect, widths: range) -> list[str]:
    """The line as a row of its own. Other cells may be rightly quoted, and hold the separator."""
    cells = dialect.split(line)
    if len(cells) in widths:
        return cells
    separator = re.escape(dialect.delimiter)
    quoted = rf'(?:^|(?<={separator}))"[^"{separator}][^"]*"(?={separator}|[\r\n]|$)'
    return dialect.split(re.sub(quoted, lambda cell: cell[0][1:-1].replace(dialect.delimiter, " "), line))
