"""The literals that a repair writes into a table's cells, and the conditions that find them again."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

from platform_assets.migration.connectors.metadata import TEXTS
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.repair.dialects import Dialect
from platform_assets.migration.repair.rows.spellings import Spellings, is_spelled
from platform_assets.migration.snapshot.pairing import Pair

# By kind, the types in which a literal equals just the values that are compared as equal to it.
_EXACT_TYPES = {
    "text": r"(n|var|nvar)?char|(tiny|medium|long|n|ci)?text|clob|string|enum",
    "char": r".",
    "integer": r"(?!bit|varbit)",
    "decimal": r"(?!money)",
    "boolean": r"(?!bit\()",
    "date": r"",
    "time": r"time(?!tz|.* with time)",
    "timestamp": r"",
    "uuid": r"",
    "binary": r"(var)?binary|(tiny|medium|long)?blob|bytea",
}


@dataclass(frozen=True)
class Cells:
    table: Comparison
    dialect: Dialect
    spellings: Spellings

    def literal(self, pair: Pair, value: str | None) -> str:
        spelled = None if value is None else self.spellings.to_write(pair, value)
        return self.dialect.literal(value, pair.target) if spelled is None else self._spelled(pair, spelled)

    def is_exact(self, pair: Pair) -> bool:
        """Whether `holds` is sure to find the cell."""
        column = pair.target
        if self.dialect.stores_spellings:
            return (
                is_spelled(pair) or column.kind in ("integer", "binary") or (column.kind, pair.form) == ("text", "text")
            )
        if pair.form == "json" or (column.kind in TEXTS and pair.form not in ("text", "trimmed")):
            return False
        is_nested = column.type.endswith("]")
        return (
            not is_nested
            and column.kind in _EXACT_TYPES
            and bool(re.match(_EXACT_TYPES[column.kind], column.type.lower()))
        )

    def can_identify(self, pair: Pair) -> bool:
        """Whether the column can be one of those that find a row with no key."""
        column = pair.target
        if self.is_exact(pair) or self._other_match(pair):
            return True
        is_widened = column.kind == "float" and pair.form == "real"
        is_rounded = "," in column.type and column.kind != "decimal"  # As in float(10,2).
        return column.kind in ("float", "real", "decimal") and not (is_widened or is_rounded or column.type == "money")

    def has_key(self, key_parts: str) -> str:
        values = zip(self.table.pairing.identity, json.loads(key_parts), strict=True)
        return " and ".join(self.holds(pair, value) for pair, value in values)

    def holds_any(self, pair: Pair, values: Iterable[str | None]) -> str:
        tests = list(dict.fromkeys(self.holds(pair, value) for value in values))
        return tests[0] if len(tests) == 1 else f"({' or '.join(tests)})"

    def holds(self, pair: Pair, value: str | None) -> str:
        column, name, literal = pair.target, self.dialect.quote(pair.name), self.literal(pair, value)
        if value is None:
            return f"{name} is null"
        if self.dialect.stores_spellings and is_spelled(pair):
            stored = (self._spelled(pair, text) for text in self.spellings.stored(pair, value))
            return f"{name} collate binary in ({', '.join(dict.fromkeys([*stored, literal]))})"
        other = None if self.table.pairing.key else self._other_match(pair)
        if other:
            return other.format(column=name, value=literal)
        if column.kind not in TEXTS:
            return f"{name} = {literal}"
        is_padded = column.kind == "char" or pair.form == "trimmed"
        exact = self.dialect.exact_match.format(column=f"rtrim({name})" if is_padded else name, value=literal)
        if pair not in self.table.pairing.identity or (is_padded and column.kind != "char"):
            return exact
        return f"{name} = {literal} and {exact}"  # The first test can use an index, and the second tells `a` from `A`.

    def _other_match(self, pair: Pair) -> str | None:
        is_in_own_form = pair.form == pair.target.kind and pair.form in ("text", "json")
        return self.dialect.other_match(pair.target) if is_in_own_form and not self.is_exact(pair) else None

    def _spelled(self, pair: Pair, text: str) -> str:
        if pair.form == "uuid" and re.fullmatch(r"\\x([0-9a-f]{2})*", text):
            return self.dialect.syntax.binary_literal(text[2:])
        if pair.target.kind in ("boolean", "json") and re.fullmatch(r"-?[1-9][0-9]{0,17}|0", text):
            return text
        return self.dialect.syntax.text_literal(text)
