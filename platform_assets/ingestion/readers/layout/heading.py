"""Applies `header`, `header_rows` and `skip_rows` to a file's first rows, to find its columns and where data starts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from platform_assets.core import limits
from platform_assets.core.wording import counted, listed, quoted
from platform_assets.ingestion.readers.layout.grid import EXPORT_ID
from platform_assets.ingestion.readers.layout.header import SEARCHED_ROWS, Header, Matcher
from platform_assets.ingestion.readers.layout.likeness import by_field, fits, is_record, is_typed
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.source import SheetSource
from platform_assets.ingestion.sources.source_columns import fields

NumberedRow = tuple[int, list[str]]  # The row's number from 1, and its cells.


class Heading(NamedTuple):
    header: Header
    last_row: int  # The data is in the rows with a higher number.


def head_of(source: SheetSource, rows: Iterable[NumberedRow]) -> list[NumberedRow]:
    """The filled rows that `find_heading` needs: the first of the file, and the first after `skip_rows`."""
    skipped: list[NumberedRow] = []
    head: list[NumberedRow] = []
    for row in rows:
        part = skipped if row[0] <= source.skip_rows else head
        if len(part) < SEARCHED_ROWS and any(map(str.strip, row[1])):
            part.append(row)
        if len(head) == SEARCHED_ROWS:
            break
    return skipped + head


def no_rows() -> FileError:
    return FileError("the file has no header and no rows. Export it again, or lower skip_rows if that is set.")


def find_heading(source: SheetSource, head: Sequence[NumberedRow]) -> Heading:
    """`head` has the file's first rows, those within `skip_rows` too. Raises FileError."""
    matcher = Matcher(fields(source))
    head = [row for row in head if any(map(str.strip, row[1]))]
    rows = [row for row in head if row[0] > source.skip_rows]
    if head and EXPORT_ID in head[0][1]:
        return _found(matcher, head, 1)
    if not source.header:
        return _without_header(matcher, rows, source.skip_rows)
    if source.skip_rows and not _has_header(matcher, rows, source.header_rows):
        early = [row for row in head if row[0] <= source.skip_rows]
        if _has_header(matcher, early, source.header_rows):
            return _skipping_after(matcher, _found(matcher, early, source.header_rows), head, source.skip_rows)
    if not rows:
        raise no_rows()
    try:
        return _found(matcher, rows, source.header_rows)
    except FileError as error:
        advice = _advice(matcher, rows, source.header_rows)
        raise FileError(error.cause + advice, error.line) from None


def joined_names(rows: Sequence[Sequence[str]], matcher: Matcher | None = None) -> list[str]:
    """One name for each column of a header of several rows. A group's name carries on to the right, as if merged."""
    if len(rows) == 1:
        return list(rows[0])
    names, groups = [], [""] * (len(rows) - 1)
    for column in zip_longest(*(row[: limits.COLUMNS + 1] for row in rows), fillvalue=""):
        own = [cell.strip() for cell in column]
        for level, cell in enumerate(own[:-1]):
            if cell:
                groups[level:] = [cell, *[""] * (len(groups) - level - 1)]
        filled = list(dict.fromkeys(filter(None, own)))
        whole = " ".join(dict.fromkeys(filter(None, [*groups, own[-1]]))) if filled else ""
        choices = (whole, " ".join(filled), *reversed(filled))
        names.append(next((name for name in choices if matcher and matcher.field(name)), whole))
    return names


def _headers(matcher: Matcher, rows: Sequence[NumberedRow], height: int) -> list[list[str]]:
    """The names that a header would have if it started at each row."""
    return [joined_names([cells for _, cells in rows[at : at + height]], matcher) for at in range(len(rows))]


def _has_header(matcher: Matcher, rows: Sequence[NumberedRow], height: int) -> bool:
    return any(map(matcher.suffices, _headers(matcher, rows, height)))


def _found(matcher: Matcher, rows: Sequence[NumberedRow], height: int) -> Heading:
    headers = _headers(matcher, rows, height)
    at = next((at for at, names in enumerate(headers) if matcher.suffices(names)), None)
    if at is None:
        at = max(range(len(rows)), key=lambda each: matcher.rank(headers[each]))
    # A title over a row of names passes for a header too. The next one is the header, unless that takes in data.
    while height > 1 and at + height < len(rows) and sum(map(bool, rows[at][1])) == 1:
        last = by_field(rows[at + height][1], matcher.positions(headers[at + 1]))
        if not matcher.suffices(headers[at + 1]) or fits(last, matcher.fields):
            break
        at += 1
    header = matcher.header(headers[at], rows[at][0], [cells for _, cells in rows[:at]])
    lower = rows[at + 1 : at + height]
    for number, cells in lower:
        if is_record(by_field(cells, header.positions), matcher.fields):
            raise FileError(
                f"header_rows={height} makes this part of the header, but it looks like data. Lower it.", number
            )
    if lower:
        header = _noted(header, f"Read as part of the header: {shown(cells for _, cells in lower)}.")
    return Heading(header, lower[-1][0] if lower else rows[at][0])


def _advice(matcher: Matcher, rows: Sequence[NumberedRow], height: int) -> str:
    """Names the option with which the file would have its columns."""
    if _has_header(matcher, rows, height):
        return ""
    for higher in range(height + 1, 4):
        if _has_header(matcher, rows[:20], higher):
            return f" If the header has {higher} rows, set header_rows={higher} on the source."
    if not any(map(matcher.field, rows[0][1])):
        return " If the file has no header, set header=False on the source, and list the fields in the file's order."
    return ""


def _without_header(matcher: Matcher, rows: Sequence[NumberedRow], skip_rows: int) -> Heading:
    searched = rows if len(matcher.fields) > 1 else rows[:1]
    if _has_header(matcher, searched, 1):
        header, last_row = _found(matcher, rows, 1)
        return Heading(_noted(header, "The file has a header, which was used in spite of header=False."), last_row)
    if rows and len(matcher.positions(rows[0][1])) >= max(2, len(matcher.fields) / 2):
        raise FileError(
            "this looks like a header, and the source has header=False. Remove it, or set skip_rows.", rows[0][0]
        )
    names = [field.headers[0] for field in matcher.fields]
    positions = {field.name: at for at, field in enumerate(matcher.fields)}
    notes = [f"Skipped the first {counted(skip_rows, 'line')}."] if skip_rows else []
    return Heading(Header(names, positions, notes, len(names)), skip_rows)


def _skipping_after(matcher: Matcher, heading: Heading, head: Sequence[NumberedRow], count: int) -> Heading:
    """The only header is within `skip_rows`, which can then only mean rows after it, unless those are data."""
    header, last_row = heading
    skipped = [row for row in head if last_row < row[0] <= last_row + count]
    has_types = any(is_typed(field) for field in matcher.fields if field.name in header.positions)
    looks_like_data = is_record if has_types else fits
    for number, cells in skipped:
        if looks_like_data(by_field(cells, header.positions), matcher.fields):
            raise FileError(
                f"skip_rows={count} would skip the header, or else this row after it, which looks like data. "
                "Remove skip_rows to load the row, since the header is found without it.",
                number,
            )
    if skipped:
        rows = counted(len(skipped), "row")
        header = _noted(header, f"Skipped {rows} after the header: {shown(cells for _, cells in skipped)}.")
    return Heading(header, last_row + count)


def shown(rows: Iterable[Iterable[str | None]]) -> str:
    """Rows that were left out, for a load's notes."""
    return listed([quoted(" ".join(filter(None, cells)), 60) for cells in rows])


def _noted(header: Header, note: str) -> Header:
    return replace(header, notes=[*header.notes, note])
