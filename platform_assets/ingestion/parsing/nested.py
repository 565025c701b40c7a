"""Parses the JSON in one cell or one line, within the limit on nesting."""

import json
from decimal import Decimal
from typing import Any

from platform_assets.core import limits


def parse_nested(text: str) -> Any:
    try:
        value = json.loads(text, parse_float=Decimal)
        if not is_too_deep(text, value):
            refuse_half_characters(text, value)
            return value
    except RecursionError:
        pass
    except (ValueError, ArithmeticError):
        raise ValueError('this is not JSON. Write it like ["a", "b"] or {"a": 1}') from None
    raise ValueError(f"this is nested more than {limits.NESTING} deep. Flatten it")


def is_too_deep(text: str, value: Any) -> bool:
    if text.count("[") + text.count("{") <= limits.NESTING:
        return False
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
    return depth > limits.NESTING


def refuse_half_characters(text: str, value: Any) -> None:
    """Raises ValueError for a lone surrogate. JSON can escape one half of an emoji, which is not valid text."""
    if "\\ud" in text.lower():
        json.dumps(value, ensure_ascii=False, default=str).encode()
