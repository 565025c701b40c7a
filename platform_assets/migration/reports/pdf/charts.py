"""Bar charts, drawn as vectors. Each bar's figures are printed, so that colour is not the only way to read it."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from reportlab.platypus import Flowable, KeepTogether

from platform_assets.migration.reports.pdf import facts
from platform_assets.migration.reports.pdf.blocks import Blocks, truncation_note
from platform_assets.migration.reports.pdf.facts import Document
from platform_assets.migration.reports.pdf.style import (
    AMBER,
    BLUE,
    CELL,
    GREY,
    HEADING,
    RED,
    SILVER,
    STATUS_COLOURS,
    SUBHEADING,
    VIOLET,
    WIDTH,
    Style,
)
from platform_assets.migration.reports.pdf.text import Text

_TABLES = 12
# In points.
_LABEL_WIDTH, _BAR_WIDTH, _ROW_HEIGHT = 125, 190, 23
Series = Mapping[str, Mapping[str, int]]


class Bars(Flowable):
    """A horizontal bar for each name. Its parts are stacked end to end, or drawn one under another if `paired`."""

    def __init__(self, rows: Series, colours: Mapping[str, str], paired: bool = False) -> None:
        super().__init__()
        self.rows, self.colours, self.paired = rows, colours, paired
        self.width, self.height = WIDTH, _ROW_HEIGHT * len(rows) + 18

    def draw(self) -> None:
        self._legend()
        if self.paired:
            longest = max(max(parts.values()) for parts in self.rows.values())
        else:
            longest = max(sum(parts.values()) for parts in self.rows.values())
        for number, (name, parts) in enumerate(self.rows.items()):
            self._row(name, parts, self.height - 18 - number * _ROW_HEIGHT, longest)

    def _legend(self) -> None:
        for index, (part, colour) in enumerate(self.colours.items()):
            x = _LABEL_WIDTH + index * 70
            self._bar(x, self.height - 10, 7, 7, colour)
            Text(part, Style(8, GREY)).put(self.canv, x + 10, self.height - 1.5, 58)

    def _row(self, name: str, parts: Mapping[str, int], top: float, longest: int) -> None:
        Text(name, CELL, lines=1, right=True).put(self.canv, 0, top - 2, _LABEL_WIDTH - 8)
        x = float(_LABEL_WIDTH)
        for index, (part, colour) in enumerate(self.colours.items()):
            count = parts.get(part)
            if not count:
                continue
            length = max(_BAR_WIDTH * count / longest, 1)  # One row among millions must still be visible.
            if self.paired:
                self._bar(x, top - 7.5 - 8 * index, length, 7, colour)
            else:
                self._bar(x, top - 14, length, 12, colour)
                x += length
        caption = ", ".join(f"{parts[part]:,} {part}" for part in self.colours if part in parts)
        left = _LABEL_WIDTH + _BAR_WIDTH + 10
        Text(caption, Style(7.5, GREY), lines=2).put(self.canv, left, top - 2.5, WIDTH - left)

    def _bar(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.canv.setFillColor(colour)
        self.canv.rect(x, y, width, height, stroke=0, fill=1)


def section(document: Document) -> Blocks:
    kinds: defaultdict[str, Counter[str]] = defaultdict(Counter)
    severities: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for finding in facts.findings(document):
        severities[facts.titled(finding["family"])][finding["severity"]] += 1
        if finding["rule"] in facts.KINDS and finding["count"]:
            kinds[finding["table"]][facts.KINDS[finding["rule"]]] += finding["count"]
    sizes = {
        name: {"in source": table["source_rows"], "in target": table["target_rows"]}
        for name, table in document["tables"].items()
        if None not in (table["source_rows"], table["target_rows"])
    }
    most_different = sorted(kinds.items(), key=lambda row: -row[1].total())
    furthest_apart = sorted(
        sizes.items(), key=lambda row: (-abs(row[1]["in source"] - row[1]["in target"]), -row[1]["in source"])
    )
    kind_colours = dict(zip(facts.KINDS.values(), (RED, AMBER, VIOLET, BLUE), strict=True))
    # Each has a title, its bars, and the number of tables that it was cut down from.
    charts = [
        (
            "Differences by table and kind",
            Bars(dict(most_different[:_TABLES]), kind_colours),
            len(kinds),
        ),
        (
            "Findings by family and severity, with any that were accepted",
            Bars(severities, {each: STATUS_COLOURS[each] for each in ("HIGH", "MEDIUM", "LOW")}),
            0,
        ),
        (
            "Rows in the source and the target, the widest gap first",
            Bars(dict(furthest_apart[:_TABLES]), {"in source": SILVER, "in target": BLUE}, paired=True),
            len(sizes),
        ),
    ]
    opening = [Text("Charts", HEADING)]
    for title, bars, tables in charts:
        if bars.rows:
            yield KeepTogether([*opening, Text(title, SUBHEADING), bars, *truncation_note(tables, _TABLES, "tables")])
            opening = []
