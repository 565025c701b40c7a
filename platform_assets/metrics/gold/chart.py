"""A measure over time by the first dimension, as a PNG, with restated days marked. Only this picture uses floats."""

import io
import math
from collections import defaultdict
from datetime import date, timedelta

from platform_assets.core.wording import printable
from platform_assets.metrics.days import days_from
from platform_assets.metrics.history.versions import History

DAYS = 366
_WIDTH, _HEIGHT, _LEFT, _TOP, _RIGHT, _BOTTOM = 900, 320, 80, 40, 880, 280
_COLOURS = ("#2563eb", "#16a34a", "#9333ea", "#0891b2", "#a16207", "#6b7280")
_MARK = "#ea580c"
_LONGEST_LABEL = 16

Series = dict[str, dict[date, float]]


def _series(history: History, measure: str) -> Series:
    """The largest values of the first dimension, and the others as one, in the last year that has figures."""
    days = {
        day: each.figures for day, each in history.published.items() if measure in each.figures.layout.measure_names
    }
    last = max((day for day, figures in days.items() if figures), default=date.min)
    series: Series = defaultdict(lambda: defaultdict(float))
    for day, figures in days.items():
        if figures and (last - day).days < DAYS:
            dimensions = figures.layout.dimensions
            names = figures.table[dimensions[0]].to_pylist() if dimensions else [measure] * len(figures)
            for name, amount in zip(names, figures.table[measure].to_pylist(), strict=True):
                series[name][day] += float(amount)
    by_size = sorted(series, key=lambda name: -sum(map(abs, series[name].values())))
    if len(by_size) <= len(_COLOURS):
        return {name: series[name] for name in sorted(series)}
    shown, others = by_size[: len(_COLOURS) - 1], defaultdict[date, float](float)
    for name in by_size[len(shown) :]:
        for day, amount in series[name].items():
            others[day] += amount
    return {name: series[name] for name in shown} | {f"{len(by_size) - len(shown):,} others": others}


def _axis(low: float, high: float) -> list[float]:
    """About four round steps that span both values and zero."""
    rough = (max(high, 0) - min(low, 0)) / 4
    unit = math.pow(10, math.floor(math.log10(rough)))
    step = unit * math.ceil(rough / unit)
    return [step * at for at in range(math.floor(min(low, 0) / step), math.ceil(max(high, 0) / step) + 1)]


def draw(history: History, measure: str) -> bytes | None:
    from PIL import Image, ImageDraw, ImageFont

    series = _series(history, measure)
    values = [value for points in series.values() for value in points.values()]
    if not any(values):
        return None
    ticks = _axis(min(values), max(values))
    first, last = (end(day for points in series.values() for day in points) for end in (min, max))
    # Empty days show as zero, unless the figures ended long ago.
    if max(history.published) - last < timedelta(days=DAYS):
        last = max(history.published)
    days = [day for day in days_from(first, last) if day in history.published]
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(13)

    def x(day: date) -> float:
        return _LEFT + (_RIGHT - _LEFT) * ((day - first) / (last - first) if last > first else 0.5)

    def y(value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0])

    for tick in ticks:
        pen.line([(_LEFT, y(tick)), (_RIGHT, y(tick))], "#e5e7eb")
        pen.text((_LEFT - 8, y(tick)), f"{tick:,.10g}", "#374151", font, "rm")
    for day in {first + (last - first) * step // 4 for step in range(5)}:
        pen.text((min(x(day), _WIDTH - 40), _BOTTOM + 18), str(day), "#374151", font, "mt")
    left = float(_LEFT)
    for (name, amounts), colour in zip(series.items(), _COLOURS, strict=False):
        points = [(x(day), y(amounts.get(day, 0))) for day in days]
        pen.line(points, colour, 1 if len(days) > 120 else 2)
        if len(days) <= 60:
            for point in points:
                pen.circle(point, 3, colour)
        label = printable(name)[:_LONGEST_LABEL]
        pen.text((left, 12), label, colour, font)
        left += pen.textlength(label, font) + 24
    for day in days:
        if len(history.days[day]) > 1:
            pen.regular_polygon((x(day), _BOTTOM + 9, 5), 3, fill=_MARK)
    pen.regular_polygon((left + 5, 21, 5), 3, fill=_MARK)
    pen.text((left + 14, 12), "restated", _MARK, font)
    png = io.BytesIO()
    image.quantize(32).save(png, "PNG")
    return png.getvalue()
