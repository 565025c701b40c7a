"""The several decimal numbers that stand for one float of 32 bits."""

import struct
from contextlib import suppress
from decimal import Decimal

from platform_assets.migration.connectors.normalization import number

EXACT_DIGITS = 6  # Any decimal of this many digits comes back from a 32-bit float unchanged.


def _narrow(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def _shortest(value: float) -> str:
    if not abs(value) < 2**24:
        return number(value)
    return next(number(text) for digits in range(1, 18) if _narrow(float(text := f"{value:.{digits}g}")) == value)


def real(text: str, is_narrow: bool) -> str:
    """The shortest form of a 32-bit float, also of one that was widened. Any other number is unchanged."""
    with suppress(ValueError, OverflowError, StopIteration):
        wide = float(text)
        if is_narrow or (_narrow(wide) == wide and text in (number(wide), number(Decimal(wide)))):
            return _shortest(_narrow(wide))
    return text


def real_with_places(text: str, places: int) -> str:
    """MySQL shows a float(10,2) of 1234567.875 as 1234567.88, and others as 1234567.9. All three are that float."""
    with suppress(ValueError, OverflowError, StopIteration):
        stored = _narrow(float(text))
        shown, shortest = number(f"{stored:.{places}f}"), _shortest(stored)
        if _narrow(float(shown)) == stored and text in (shown, shortest, number(stored)):
            return shortest if len(shortest.replace(".", "").lstrip("-0")) <= EXACT_DIGITS else shown
    return text
