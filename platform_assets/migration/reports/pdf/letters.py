"""Converts text to letters that are all visible, with an escape for any that is not, and draws a line of them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

from reportlab.pdfbase.ttfonts import shapeStr
from reportlab.pdfgen.canvas import Canvas

from platform_assets.migration.reports.pdf.fonts import font_with, main_font
from platform_assets.migration.reports.pdf.style import VIOLET, Style

_NAMED = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_EASY_TO_MISS = re.compile(r"\A +| +\Z| {2,}")
Kind = Literal["plain", "marker", "space", "shaped", "right to left"]


class Letter(NamedTuple):
    text: str
    font: str
    width: float  # At size 1.
    kind: Kind


def marker(text: str) -> Letter:
    """A mark that the report adds to a user's text, such as a quote or an escape. It is drawn in violet."""
    return Letter(text, main_font(False).fontName, main_font(False).stringWidth(text, 1), "marker")


def of_prose(text: str, bold: bool) -> list[Letter]:
    return [_letter(character, bold) for character in text]


def of_value(text: str) -> list[Letter]:
    """Marks spaces, backslashes and combining accents, so that two values that differ only in those look different."""
    letters = []
    for character in text:
        if character == "\\":
            letters.append(marker("\\\\"))
        elif "\u0300" <= character <= "\u036f":
            letters.append(_escape(character))
        else:
            letters.append(_letter(character, bold=False))
    visible_space = marker(" ")._replace(width=0.7, kind="space")
    for spaces in _EASY_TO_MISS.finditer(text):
        letters[spaces.start() : spaces.end()] = [visible_space] * len(spaces[0])
    return letters


def _escape(character: str) -> Letter:
    return marker(_NAMED.get(character) or f"\\u{{{ord(character):04X}}}")


@lru_cache(maxsize=8192)
def _letter(character: str, bold: bool) -> Letter:
    font = font_with(character, bold)
    if not font:
        return _escape(character)
    kind: Kind = "plain"
    direction = unicodedata.bidirectional(character)
    if direction in ("R", "AL") or (direction == "NSM" and "\u0590" <= character <= "\u08ff"):
        kind = "right to left"
    elif "\u0900" <= character <= "\u109f":  # The scripts of India and South-East Asia.
        kind = "shaped"
    return Letter(character, font.fontName, font.stringWidth(character, 1), kind)


def _runs(line: Sequence[Letter]) -> Iterator[tuple[str, Kind, list[Letter]]]:
    """Groups neighbouring letters of one font and kind, which are drawn together."""
    joined = list(line)
    for index, (before, letter, after) in enumerate(zip(line, line[1:], line[2:], strict=False), 1):
        # A space between right-to-left words joins their run, so that the words are reordered as well as the letters.
        if letter.text == " " and before.kind == after.kind == "right to left":
            joined[index] = letter._replace(font=before.font, kind=before.kind)
    for (font, kind), letters in groupby(joined, lambda letter: (letter.font, letter.kind)):
        yield font, kind, list(letters)


def draw(canvas: Canvas, line: Sequence[Letter], x: float, y: float, style: Style) -> None:
    for font, kind, letters in _runs(line):
        text = "".join(each.text for each in letters)
        width = sum(each.width for each in letters) * style.size
        canvas.setFont(font, style.size)
        canvas.setFillColor(VIOLET if kind == "marker" else style.colour)
        if kind in ("shaped", "right to left"):
            width = _draw_shaped(canvas, text, font, x, y, style.size)
        else:
            canvas.drawString(x, y, text)
        if kind == "space":
            _draw_space_marks(canvas, len(letters), x, y, width)
        x += width


def _draw_space_marks(canvas: Canvas, count: int, x: float, y: float, width: float) -> None:
    canvas.setStrokeColor(VIOLET)
    canvas.setLineWidth(0.7)
    step = width / count
    for index in range(count):
        left, right = x + index * step + 1, x + (index + 1) * step - 1
        canvas.lines([(left, y + 2, left, y - 1), (left, y - 1, right, y - 1), (right, y - 1, right, y + 2)])


def _draw_shaped(canvas: Canvas, text: str, font: str, x: float, y: float, size: float) -> float:
    """HarfBuzz joins and reorders the glyphs. ActualText keeps the text as it was, for copying and searching."""
    glyphs: Any = shapeStr(text, font, size, force=True)
    canvas.addLiteral(f"/Span <</ActualText <FEFF{text.encode('utf-16-be').hex()}>>> BDC")
    width, unit = 0.0, size / 1000
    for glyph, position in zip(str.__iter__(glyphs), glyphs.__shapeData__, strict=True):
        canvas.drawString(x + width + position.x_offset * unit, y + position.y_offset * unit, glyph)
        width += position.x_advance * unit
    canvas.addLiteral("EMC")
    return width
