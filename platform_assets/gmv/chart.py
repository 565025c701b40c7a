"""GMV over time by subsidiary, as a PNG, with restated days marked. It is a picture, so it alone uses floats."""

import io
import math
from datetime import date

from platform_assets.core.wording import printable
from platform_assets.gmv import history
from platform_assets.gmv.lake import Lake

DAYS = 366
_WIDTH, _HEIGHT, _LEFT, _TOP, _RIGHT, _BOTTOM = 900, 320, 80, 40, 880, 280
_COLOURS = ("#2563eb", "#16a34a", "#9333ea", "#0891b2", "#a16207", "#db2777", "#6b7280")
_MARK = "#ea580c"


def draw(lake: Lake) -> bytes | None:
    from PIL import Image, ImageDraw, ImageFont

    history.attach(lake)
    recent = f"date > (select max(date) from published) - {DAYS}"
    days = history.figures_in(
        lake.sql.execute(f"select date, subsidiary, gmv from published where {recent}").fetchall()
    )
    restated = lake.sql.execute(
        f"select date from gold_history where {recent} group by 1 having count(distinct version) > 1"
    ).fetchall()
    if not (top := float(max((gmv for figures in days.values() for gmv in figures.values()), default=0))):
        return None
    unit = math.pow(10, math.floor(math.log10(top / 4)))
    top = 4 * unit * math.ceil(top / 4 / unit)  # So that the four steps are round numbers.
    first, last = min(days), max(days)
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(13)

    def x(day: date) -> float:
        return _LEFT + (_RIGHT - _LEFT) * ((day - first) / (last - first) if last > first else 0.5)

    def y(gmv: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * gmv / top

    for step in range(5):
        pen.line([(_LEFT, height := y(top * step / 4)), (_RIGHT, height)], "#e5e7eb")
        pen.text((_LEFT - 8, height), f"{top * step / 4:,.0f}", "#374151", font, "rm")
        day = first + (last - first) * step // 4
        pen.text((min(x(day), _WIDTH - 40), _BOTTOM + 18), str(day), "#374151", font, "mt")
    left = float(_LEFT)
    for number, name in enumerate(sorted({name for figures in days.values() for name in figures})):
        points = [(x(day), y(float(figures.get(name, 0)))) for day, figures in days.items()]
        pen.line(points, colour := _COLOURS[number % len(_COLOURS)], 1 if len(days) > 120 else 2)
        for point in points if len(days) <= 60 else ():
            pen.circle(point, 3, colour)
        pen.text((left, 12), label := printable(name), colour, font)
        left += pen.textlength(label, font) + 24
    for (day,) in restated:
        pen.regular_polygon((x(day), _BOTTOM + 9, 5), 3, fill=_MARK)
    pen.regular_polygon((left + 5, 21, 5), 3, fill=_MARK)
    pen.text((left + 14, 12), "restated", _MARK, font)
    image.quantize(32).save(png := io.BytesIO(), "PNG")
    return png.getvalue()
