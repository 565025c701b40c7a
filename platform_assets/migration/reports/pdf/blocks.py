"""The headings, tables and remarks that sections are made of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reportlab.platypus import CondPageBreak, Flowable, Table

from platform_assets.migration.reports.pdf.style import (
    CELL,
    GREY,
    HEADING,
    LABEL,
    PAPER,
    QUIET,
    RULE,
    STRONG,
    TONES,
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
    """It goes to the next page unless there is `room` for it and the start of what follows."""
    yield CondPageBreak(room)
    yield Text(title, style)


def badge(word: str) -> Text:
    return Text(word, replace(STRONG, colour=TONES.get(word, GREY)))


def figure(number: int | None, otherwise: str = "") -> Text:
    if number is None:
        return Text(otherwise, replace(CELL, colour=GREY), right=True)
    return Text(f"{number:,}", CELL, right=True)


def grid(columns: Sequence[tuple[str, float]], rows: Sequence[Sequence[Cell]], lines: int = 8) -> Table:
    """`columns` are titles with their shares of the width. With no titles there is no header."""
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


def _cell(given: Cell, lines: int) -> Flowable | Sequence[Flowable]:
    if isinstance(given, str):
        return Text(given, CELL, lines)
    return figure(given) if isinstance(given, int) else given


def labelled(facts: dict[str, str | None], lines: int = 8) -> Table:
    return grid([("", 1), ("", 4)], [(Text(name, LABEL), fact) for name, fact in facts.items() if fact], lines)


def the_rest(total: int, shown: int, nouns: str) -> Blocks:
    if total > shown:
        yield Text(f"This shows {shown:,} of {total:,} {nouns}. The JSON report has them all.", QUIET)
