"""How names, values and types are written in standard SQL. Each engine overrides what it does differently."""

import re
from collections.abc import Mapping
from typing import ClassVar

from platform_assets.core.queries import identifier, literal

# A server or its client could misread a control character, a backslash, or sqlcmd's $(variable).
_UNSAFE_IN_QUOTES = re.compile(r"[\x00-\x1f\\]|\$\(")


class Syntax:
    # The engine's name for each kind of value, other than a decimal.
    types: ClassVar[Mapping[str, str]] = {}

    def quote(self, name: str) -> str:
        return identifier(name)

    def qualified(self, name: str, schema: str | None) -> str:
        """A table's quoted name, preceded by its schema if one is given."""
        return f"{self.quote(schema)}.{self.quote(name)}" if schema else self.quote(name)

    def limit(self, rows: int) -> str:
        """The clause that follows an `order by` to return only the first rows."""
        return f"limit {rows}"

    def decimal_type(self, precision: int, scale: int) -> str:
        return f"decimal({precision},{scale})"

    def text_literal(self, text: str) -> str:
        return self._escaped_text(text) if _UNSAFE_IN_QUOTES.search(text) else self._quoted_text(text)

    def _quoted_text(self, text: str) -> str:
        return literal(text)

    def _escaped_text(self, text: str) -> str:
        """A literal for text that the engine could misread between plain quotes."""
        return literal(text)

    def boolean_literal(self, value: bool) -> str:
        return "true" if value else "false"

    def real_literal(self, digits: str) -> str:
        """A 32-bit float. Without the cast it would be compared as a double, and differ."""
        return f"cast({digits} as real)"

    def binary_literal(self, hex_digits: str) -> str:
        return f"x'{hex_digits}'"
