"""SQLite stores a time, a UUID or a boolean as the text that it was given, and an application compares that text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.metadata import NUMBERS, ColumnMetadata
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.pairing import Pair
from platform_assets.migration.snapshot.transformations.derived import Derived

_SPELLED_FORMS = ("timestamp", "date", "time", "uuid", "boolean", "json", "trimmed")
_TIME = re.compile(r"(?:(\d{4}-\d\d-\d\d)([ T]?))?(\d\d:\d\d(?::\d\d)?)?(?:\.(\d+))?( ?(?:Z|UTC|[+-][\d:]+))?")
_BOOLEANS = (("true", "false"), ("t", "f"), ("TRUE", "FALSE"), ("True", "False"), ("T", "F"), ("1", "0"))
_EXAMPLES = 20

_ByValue = dict[tuple[str, str], list[str]]  # By column and canonical value.


def is_spelled(pair: Pair) -> bool:
    return pair.form in _SPELLED_FORMS and pair.target.kind not in NUMBERS | {"binary"}


@dataclass(frozen=True)
class Spellings:
    source: _ByValue = field(default_factory=dict)
    target: _ByValue = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)  # By column, one of the target's values.

    @classmethod
    def read(cls, table: Comparison, keys: Sequence[str]) -> "Spellings":
        pairs = [pair for pair in table.pairing.pairs if is_spelled(pair) and not isinstance(pair.target, Derived)]
        if not pairs:
            return cls()
        some_rows = f"select {table.parts_of()} from target where {{}} is not null order by 1 limit {_EXAMPLES}"
        others = [key for pair in pairs for (key,) in table.query(some_rows.format(pair.slot))]
        target = _read(table, "target", pairs, sorted({*keys, *others}))
        source = {}
        if connector_for(table.config.source.type).dialect == "sqlite":
            source = _read(table, "source", [each for each in pairs if not isinstance(each.source, Derived)], keys)
        by_column: dict[str, list[str]] = defaultdict(list)
        for (name, _), texts in target.items():
            by_column[name] += texts
        # The median by length is the usual spelling, even if a few rows have another.
        examples = {
            name: sorted(texts, key=lambda t: (len(t), t))[len(texts) // 2] for name, texts in by_column.items()
        }
        return cls(source, target, examples)

    def to_write(self, pair: Pair, value: str) -> str | None:
        """The source's own spelling, or else the column's. None if neither is known."""
        if (pair.name, value) in self.source:
            return self.source[pair.name, value][0]
        return _imitate(self.examples[pair.name], value, pair) if pair.name in self.examples else None

    def stored(self, pair: Pair, value: str) -> list[str]:
        return self.target.get((pair.name, value), [])


def _read(table: Comparison, side: str, pairs: Sequence[Pair], keys: Sequence[str]) -> _ByValue:
    if not pairs:
        return {}
    columns: list[ColumnMetadata] = [getattr(pair, side) for pair in pairs]
    readings = [*(pair.reading(side) for pair in pairs), *(ColumnReading(column, "text") for column in columns)]
    rows = table.read_again(side, readings, keys)
    found = defaultdict(list)
    for at, pair in enumerate(pairs):
        for value, text in sorted(rows.select(f"v{at}", f"v{at + len(pairs)}").drop_nulls().unique().iter_rows()):
            found[pair.name, value].append(text)
    return dict(found)


def _imitate(example: str, value: str, pair: Pair) -> str | None:
    match pair.form:
        case "timestamp" | "date" | "time":
            return _imitate_time(example, value)
        case "boolean":
            words = next((each for each in _BOOLEANS if example in each), None)
            return dict(zip(("true", "false"), words, strict=True)).get(value) if words else None
        case "uuid":
            if example.startswith("\\x"):
                return "\\x" + value.replace("-", "")
            text = value if "-" in example else value.replace("-", "")
            return text.upper() if example.isupper() else text
    return None


def _imitate_time(example: str, value: str) -> str | None:
    like, parts = _TIME.fullmatch(example), _TIME.fullmatch(value)
    if not like or not parts:
        return None
    _, separator, like_clock, like_fraction, zone = like.groups("")
    day, _, clock, fraction, own_zone = parts.groups("")
    if own_zone or not like_clock:
        return None
    clock = clock or "00:00:00"
    fraction = fraction.ljust(len(like_fraction), "0")
    if len(like_clock) == len("00:00") and not fraction:
        clock = clock.removesuffix(":00")
    zone = re.sub(r"\d", "0", zone).replace("-", "+")  # The value is in UTC.
    return "".join([f"{day}{separator or ' '}" if day else "", clock, f".{fraction}" if fraction else "", zone])
