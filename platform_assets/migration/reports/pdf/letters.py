"""Turns text into letters that can all be seen, and draws a line of them."""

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
Kind = Literal["plain", "sign", "space", "shaped", "right to left"]


class Letter(NamedTuple):
    text: str
    font: str
    width: float  # At size 1.
    kind: Kind


def sign(text: str) -> Letter:
    """Something that the report says in the middle of someone else's text."""
    return Letter(text, main_font(False).fontName, main_font(False).stringWidth(text, 1), "sign")


def of_prose(text: str, bold: bool) -> list[Letter]:
    return [_letter(character, bold) for character in text]


def of_value(text: str) -> list[Letter]:
    """No two values look alike through a space, a backslash or an accent that is stored apart from its letter."""
    letters = [
        sign("\\\\") if each == "\\" else _escape(each) if "\u0300" <= each <= "\u036f" else _letter(each, False)
        for each in text
    ]
    for spaces in _EASY_TO_MISS.finditer(text):
        letters[spaces.start() : spaces.end()] = [sign(" ")._replace(width=0.7, kind="space")] * len(spaces[0])
    return letters


def _escape(character: str) -> Letter:
    return sign(_NAMED.get(character) or f"\\u{{{ord(character):04X}}}")


@lru_cache(maxsize=8192)
def _letter(character: str, bold: bool) -> Letter:
    if not (font := font_with(character, bold)):
        return _escape(character)
    kind: Kind = "plain"
    direction = unicodedata.bidirectional(character)
    if direction in ("R", "AL") or (direction == "NSM" and "\u0590" <= character <= "\u08ff"):
        kind = "right to left"
    elif "\u0900" <= character <= "\u109f":  # The scripts of India and South-East Asia.
        kind = "shaped"
    return Letter(character, font.fontName, font.stringWidth(character, 1), kind)


def _runs(line: Sequence[Letter]) -> Iterator[tuple[str, Kind, list[Letter]]]:
    joined = list(line)
    for place, (before, letter, after) in enumerate(zip(line, line[1:], line[2:], strict=False), 1):
        if letter.text == " " and before.kind == after.kind == "right to left":  # So that words are in order too.
            joined[place] = letter._replace(font=before.font, kind=before.kind)
    for (font, kind), letters in groupby(joined, lambda letter: (letter.font, letter.kind)):
        yield font, kind, list(letters)


def draw(canvas: Canvas, line: Sequence[Letter], x: float, y: float, style: Style) -> None:
    for font, kind, letters in _runs(line):
        text, width = "".join(each.text for each in letters), sum(each.width for each in letters) * style.size
        canvas.setFont(font, style.size)
        canvas.setFillColor(VIOLET if kind == "sign" else style.colour)
        if kind in ("shaped", "right to left"):
            width = _draw_shaped(canvas, text, font, x, y, style.size)
        else:
            canvas.drawString(x, y, text)
        if kind == "space":
            canvas.setStrokeColor(VIOLET)
            canvas.setLineWidth(0.7)
            step = width / len(letters)
            for place in range(len(letters)):
                left, right = x + place * step + 1, x + (place + 1) * step - 1
                canvas.lines([(left, y + 2, left, y - 1), (left, y - 1, right, y - 1), (right, y - 1, right, y + 2)])
        x += width


def _draw_shaped(canvas: Canvas, text: str, font: str, x: float, y: float, size: float) -> float:
    """HarfBuzz joins and reorders the glyphs. ActualText keeps the text as it was, for copying and searching."""
    glyphs: Any = shapeStr(text, font, size, force=True)
    canvas.addLiteral(f"/Span <</ActualText <FEFF{text.encode('utf-16-be').hex()}>>> BDC")
    width, unit = 0.0, size / 1000
    for glyph, place in zip(str.__iter__(glyphs), glyphs.__shapeData__, strict=True):
        canvas.drawString(x + width + place.x_offset * unit, y + place.y_offset * unit, glyph)
        width += place.x_advance * unit
    canvas.addLiteral("EMC")
    return width
