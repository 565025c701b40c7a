"""Which font has a character. Fonts are embedded, so a page looks the same in every viewer."""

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
# A CJK font is too large to install for everyone. These have TrueType outlines, the only kind that ReportLab embeds.
_OF_THE_SYSTEM = (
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
    registerFont(font := TTFont(f"report-{code}", io.BytesIO(pymupdf_fonts.myfont(code))))
    return font


@cache
def font_with(character: str, bold: bool) -> TTFont | None:
    # ReportLab records a character past 16 bits wrongly, so it would be copied and searched as another.
    if ord(character) > 0xFFFF or not character.isprintable():
        return None
    if _has(main_font(bold), character):
        return main_font(bold)
    return next((font for path in _installed() if (font := _opened(path)) and _has(font, character)), None)


def _has(font: TTFont, character: str) -> bool:
    return bool(font.face.charToGlyph.get(ord(character)))


@cache
def _installed() -> list[Path]:
    folders = [Path(os.path.expandvars(os.path.expanduser(folder))) for folder in _FOLDERS]  # noqa: PTH111
    found = {name: Path(parent, name) for folder in folders for parent, _, names in os.walk(folder) for name in names}
    return [found[name] for name in _OF_THE_SYSTEM if name in found]


@cache
def _opened(path: Path) -> TTFont | None:
    try:
        registerFont(font := TTFont(f"report-{path.stem}", str(path)))
    except Exception:  # A damaged font fails in many ways, and its characters can still be printed as escapes.
        return None
    return font
