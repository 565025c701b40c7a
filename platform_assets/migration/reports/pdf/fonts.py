"""Finds a font that has a given character. Fonts are embedded, so a page looks the same in every viewer."""

import io
import os
from functools import cache
from pathlib import Path

import pymupdf_fonts
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont

_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "/System/Library/Fonts",
    "$WINDIR/Fonts",
)
# A CJK font is too large to install for everyone, so the system's fonts are the fallback.
# These have TrueType outlines, the only kind that ReportLab embeds.
_FALLBACK_FONTS = (
    "DejaVuSans.ttf",
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "DroidSansFallbackFull.ttf",
    "NanumGothic.ttf",
    "Arial Unicode.ttf",
    "msyh.ttc",
    "malgun.ttf",
)


@cache
def main_font(bold: bool) -> TTFont:
    """FiraGO has Latin, Cyrillic, Greek, Arabic, Hebrew, Devanagari, Thai and Georgian."""
    code = "figbo" if bold else "figo"
    font = TTFont(f"report-{code}", io.BytesIO(pymupdf_fonts.myfont(code)))
    registerFont(font)
    return font


@cache
def font_with(character: str, bold: bool) -> TTFont | None:
    # ReportLab records a character past 16 bits wrongly, so it would be copied and searched as another.
    if ord(character) > 0xFFFF or not character.isprintable():
        return None
    if _has(main_font(bold), character):
        return main_font(bold)
    for path in _installed():
        font = _load(path)
        if font and _has(font, character):
            return font
    return None


def _has(font: TTFont, character: str) -> bool:
    return bool(font.face.charToGlyph.get(ord(character)))


@cache
def _installed() -> list[Path]:
    folders = [Path(os.path.expandvars(os.path.expanduser(folder))) for folder in _FOLDERS]  # noqa: PTH111
    found = {name: Path(parent, name) for folder in folders for parent, _, names in os.walk(folder) for name in names}
    return [found[name] for name in _FALLBACK_FONTS if name in found]


@cache
def _load(path: Path) -> TTFont | None:
    try:
        font = TTFont(f"report-{path.stem}", str(path))
        registerFont(font)
    except Exception:  # A damaged font fails in many ways, and its characters can still be printed as escapes.
        return None
    return font
