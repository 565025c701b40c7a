"""Bar charts, drawn as vectors. Each bar's figures are printed, so that colour is not the only way to read it."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from reportlab.platypus import Flowable, KeepTogether

from platform_assets.migration.reports.pdf import facts
from platform_assets.migration.reports.pdf.blocks import Blocks, the_rest
from platform_assets.migration.reports.pdf.facts import Document
from platform_assets.migration.reports.pdf.style import (
    AMBER,
    BLUE,
    CELL,
    GREY,
    HEADING,
    RED,
    SILVER,
    SUBHEADING,
    TONES,
    VIOLET,
    WIDTH,
    Style,
)
from platform_assets.migration.reports.pdf.text import Text

_TABLES = 12
_NAMES, _BARS, _ROW = 125, 190, 23
Series = Mapping[str, Mapping[str, int]]


class Bars(Flowable):
    """A row for each name, with its parts end to end, or one under another if `paired`."""

    def __init__(self, rows: Series, colours: Mapping[str, str], paired: bool = False) -> None:
        super().__init__()
        self.rows, self.colours, self.paired = rows, colours, paired
        self.width, self.height = WIDTH, _ROW * len(rows) + 18

    def draw(self) -> None:
        for place, (part, colour) in enumerate(self.colours.items()):
            self._bar(_NAMES + place * 70, self.height - 10, 7, 7, colour)
            Text(part, Style(8, GREY)).put(self.canv, _NAMES + place * 70 + 10, self.height - 1.5, 58)
        longest = max(max(parts.values()) if self.paired else sum(parts.values()) for parts in self.rows.values())
        for number, (name, parts) in enumerate(self.rows.items()):
            top, x = self.height - 18 - number * _ROW, float(_NAMES)
            Text(name, CELL, lines=1, right=True).put(self.canv, 0, top - 2, _NAMES - 8)
            for place, (part, colour) in enumerate(self.colours.items()):
                if count := parts.get(part):
                    length = max(_BARS * count / longest, 1)  # One row among millions still shows.
                    if self.paired:
                        self._bar(x, top - 7.5 - 8 * place, length, 7, colour)
                    else:
                        self._bar(x, top - 14, length, 12, colour)
                        x += length
            said = ", ".join(f"{parts[part]:,} {part}" for part in self.colours if part in parts)
            Text(said, Style(7.5, GREY), lines=2).put(
                self.canv, _NAMES + _BARS + 10, top - 2.5, WIDTH - _NAMES - _BARS - 10
            )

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
    charts = [
        (
            "Differences by table and kind",
            Bars(
                dict(most_different[:_TABLES]), dict(zip(facts.KINDS.values(), (RED, AMBER, VIOLET, BLUE), strict=True))
            ),
            len(kinds),
        ),
        (
            "Findings by family and severity, with any that were accepted",
            Bars(severities, {each: TONES[each] for each in ("HIGH", "MEDIUM", "LOW")}),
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
            yield KeepTogether([*opening, Text(title, SUBHEADING), bars, *the_rest(tables, _TABLES, "tables")])
            opening = []
