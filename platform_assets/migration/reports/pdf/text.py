"""Wrapped text. ReportLab's own Paragraph reads markup and folds spaces, which would misrepresent the data."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from platform_assets.migration.reports.pdf import letters
from platform_assets.migration.reports.pdf.letters import Letter
from platform_assets.migration.reports.pdf.style import BODY, CELL, VIOLET, Style

_MAX_LINE_LETTERS = 300


class Text(Flowable):
    """Text that is cut after `lines` lines and then ends in […]. That keeps any text or table row within a page."""

    def __init__(self, text: str, style: Style = BODY, lines: int = 8, right: bool = False) -> None:
        super().__init__()
        self.style, self.max_lines, self.right = style, lines, right
        self.spaceBefore, self.spaceAfter = style.before, style.after
        self.letters = letters.of_prose(text[: (lines + 1) * _MAX_LINE_LETTERS], style.bold)
        self.lines: list[list[Letter]] = []

    def wrap(self, width: float, _: float) -> tuple[float, float]:
        if width != self.width:
            room = width / self.style.size
            self.lines = list(islice(_break_lines(self.letters, room), self.max_lines + 1))
            if len(self.lines) > self.max_lines:
                self.lines.pop()
                self.lines[-1].append(letters.marker(" […]"))
                while len(self.lines[-1]) > 1 and sum(each.width for each in self.lines[-1]) > room:
                    del self.lines[-1][-2]
            self.width, self.height = width, len(self.lines) * self.style.leading
        return self.width, self.height

    def draw(self) -> None:
        for number, line in enumerate(self.lines):
            x = self.width - sum(each.width for each in line) * self.style.size if self.right else 0
            letters.draw(self.canv, line, x, self.height - number * self.style.leading - self.style.size, self.style)

    def put(self, canvas: Canvas, x: float, top: float, width: float) -> None:
        self.drawOn(canvas, x, top - self.wrap(width, 0)[1])


def value(content: str | int | None, start: int = 0) -> Text:
    """A value from the data, from its character `start` on. Text is quoted, so only a NULL reads as NULL."""
    if content is None:
        return Text("NULL", replace(CELL, colour=VIOLET))
    shown = Text(str(content), CELL, lines=6)
    if isinstance(content, str):
        opening = letters.marker('"[…]' if start else '"')
        shown.letters = [opening, *letters.of_value(content[start:][: 7 * _MAX_LINE_LETTERS]), letters.marker('"')]
    return shown


def _break_lines(text: list[Letter], room: float) -> Iterator[list[Letter]]:
    """Breaks after a space if the line has one in its second half, and otherwise where the line is full."""
    start, space, used = 0, 0, 0.0
    for index, letter in enumerate(text):
        if (used + letter.width > room or index - start >= _MAX_LINE_LETTERS) and index > start:
            end = space if space > (start + index) / 2 else index
            yield text[start:end]
            start, used = end, sum(each.width for each in text[end:index])
        used += letter.width
        if letter.text == " ":
            space = index + 1
    yield text[start:]
