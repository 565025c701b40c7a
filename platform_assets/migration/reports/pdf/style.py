"""The page's dimensions, colours and text styles."""

from dataclasses import dataclass

from reportlab.lib.pagesizes import A4

MARGIN = 48.0
WIDTH = A4[0] - 2 * MARGIN

INK, GREY, RULE, PAPER, WHITE = "#1c2430", "#5b6675", "#d5dae1", "#f2f4f7", "#ffffff"
RED, AMBER, GREEN, BLUE, VIOLET, SILVER = "#b3261e", "#a86200", "#1e7145", "#2b5c9e", "#8a3ab9", "#a3adba"
STATUS_COLOURS = {
    **dict.fromkeys(("HIGH", "FAIL", "ERROR", "BLOCK", "blocked", "rejected"), RED),
    **dict.fromkeys(("MEDIUM", "WARN", "PROCEED_WITH_CAUTION", "warn", "forced"), AMBER),
    **dict.fromkeys(("PASS", "PROCEED", "proceed", "approved"), GREEN),
    "LOW": BLUE,
}


@dataclass(frozen=True)
class Style:
    size: float
    colour: str = INK
    bold: bool = False
    before: float = 0
    after: float = 0

    @property
    def leading(self) -> float:
        return self.size * 1.35


HEADING = Style(13, bold=True, before=16, after=5)
SUBHEADING = Style(10, bold=True, before=10, after=3)
BODY = Style(9.5, after=4)
CELL = Style(8.5)
STRONG = Style(8.5, bold=True)
LABEL = Style(8, GREY, bold=True)
FOOTNOTE = Style(8, GREY, before=3, after=4)
