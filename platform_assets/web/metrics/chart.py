"""Lays out a bar chart. Positions are percentages, so that it fits any width while its text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from platform_assets.services.metrics.periods import PeriodTotal

_STEPS = 4
_UNITS = (("T", 12), ("B", 9), ("M", 6), ("k", 3))


@dataclass(frozen=True)
class Bar:
    span: PeriodTotal
    x: float
    width: float
    y: float
    height: float
    is_gap: bool  # Nothing is published, which is not the same as zero.


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    ticks: list[tuple[float, str]]
    zero: float


def lay_out(spans: Sequence[PeriodTotal], measure: str) -> Chart:
    amounts = [Decimal(span.amounts[measure] or 0) for span in spans]
    low, high = min(Decimal(0), *amounts), max(Decimal(0), *amounts)
    step = _round_step((high - low) / _STEPS) if high > low else Decimal(1)
    bottom = int((low / step).to_integral_value(ROUND_FLOOR))
    top = max(int((high / step).to_integral_value(ROUND_CEILING)), bottom + 1)

    def y(amount: Decimal) -> float:
        return round(float((top - amount / step) / (top - bottom)) * 100, 3)

    zero, slot, bars = y(Decimal(0)), 100 / len(spans), []
    width = min(slot * 0.78, 12) if slot > 0.5 else slot
    for at, (span, amount) in enumerate(zip(spans, amounts, strict=True)):
        x, height = slot * (at + 0.5) - width / 2, round(abs(y(amount) - zero), 3)
        bars.append(
            Bar(span, round(x, 3), round(width, 3), min(y(amount), zero), height, span.amounts[measure] is None)
        )
    return Chart(bars, [(y(step * at), _short(step * at)) for at in range(bottom, top + 1)], zero)


def _round_step(least: Decimal) -> Decimal:
    return next(step for step in (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10)) if step >= least)


def _short(amount: Decimal) -> str:
    unit, power = next(((unit, power) for unit, power in _UNITS if abs(amount) >= 10**power), ("", 0))
    return f"{amount.scaleb(-power).normalize():,f}{unit}"
