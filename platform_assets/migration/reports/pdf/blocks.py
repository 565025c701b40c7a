"""The headings, tables and footnotes that sections are made of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reportlab.platypus import CondPageBreak, Flowable, Table

from platform_assets.migration.reports.pdf.style import (
    CELL,
    FOOTNOTE,
    GREY,
    HEADING,
    LABEL,
    PAPER,
    RULE,
    STATUS_COLOURS,
    STRONG,
    WIDTH,
    Style,
)
from platform_assets.migration.reports.pdf.text import Text

Blocks = Iterator[Flowable]
Cell = str | int | Flowable | Sequence[Flowable]
_LINES: list[Any] = [
    ("VALIGN", (0, 0), (-1, -1), "TOP"),
    ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE),
    ("TOPPADDING", (0, 0), (-1, -1), 2.5),
    ("BOTTOMPADDING", (0, 0), (-1, -1), 2.5),
]


def heading(title: str, style: Style = HEADING, room: float = 110) -> Blocks:
    """A heading that moves to the next page unless `room` points are left for it and the start of its section."""
    yield CondPageBreak(room)
    yield Text(title, style)


def badge(word: str) -> Text:
    return Text(word, replace(STRONG, colour=STATUS_COLOURS.get(word, GREY)))


def number_cell(number: int | None, otherwise: str = "") -> Text:
    if number is None:
        return Text(otherwise, replace(CELL, colour=GREY), right=True)
    return Text(f"{number:,}", CELL, right=True)


def grid(columns: Sequence[tuple[str, float]], rows: Sequence[Sequence[Cell]], lines: int = 8) -> Table:
    """`columns` holds each title with its share of the width. If every title is empty, there is no header row."""
    cells = [[_cell(each, lines) for each in row] for row in rows]
    widths = [WIDTH * share / sum(share for _, share in columns) for _, share in columns]
    if not any(title for title, _ in columns):
        return Table(cells, widths, style=_LINES, spaceAfter=4)
    header = [
        Text(title, LABEL, lines=2, right=isinstance(first, Text) and first.right)
        for (title, _), first in zip(columns, cells[0], strict=True)
    ]
    style = [*_LINES, ("BACKGROUND", (0, 0), (-1, 0), PAPER)]
    return Table([header, *cells], widths, style=style, repeatRows=1, spaceAfter=4)


def _cell(content: Cell, lines: int) -> Flowable | Sequence[Flowable]:
    if isinstance(content, str):
        return Text(content, CELL, lines)
    if isinstance(content, int):
        return number_cell(content)
    return content


def labelled(facts: dict[str, str | None], lines: int = 8) -> Table:
    """A table of labels and their values, without the empty ones."""
    rows = [(Text(name, LABEL), fact) for name, fact in facts.items() if fact]
    return grid([("", 1), ("", 4)], rows, lines)


def truncation_note(total: int, shown: int, nouns: str) -> Blocks:
    if total > shown:
        yield Text(f"This shows {shown:,} of {total:,} {nouns}. The JSON report has them all.", FOOTNOTE)
