"""Which values a column's type admits."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from platform_assets.migration.catalog.structure import ColumnDefinition

UNLIMITED = Decimal("Infinity")


@dataclass(frozen=True)
class Capacity:
    kind: Literal["number", "float", "text", "binary", "time", "json", "unknown"]
    low: Decimal = -UNLIMITED  # A number's lowest value, or a time's first year.
    high: Decimal = UNLIMITED  # Its highest, its last year, or a length.
    digits: Decimal = UNLIMITED  # After the point, or a float's bits.
    in_bytes: bool = False


def _integers(low: int, high: int) -> Capacity:
    return Capacity("number", Decimal(low), Decimal(high), Decimal(0))


def _decimals(precision: int, scale: int = 0) -> Capacity:
    high = Decimal(f"{'9' * precision}e{-scale}")
    return Capacity("number", high.copy_negate(), high, Decimal(scale))


_INTEGER_BITS = {
    "tinyint": 8, "smallint": 16, "int2": 16, "mediumint": 24, "int": 32, "integer": 32, "int4": 32, "bigint": 64,
    "int8": 64, "hugeint": 128,
}  # fmt: skip
_LARGE_OBJECT_BYTES = {"tiny": 2**8 - 1, "": 2**16 - 1, "medium": 2**24 - 1}
_YEARS = {
    ("mysql", "timestamp"): (1970, 2038),
    ("tsql", "datetime"): (1753, 9999),
    ("tsql", "smalldatetime"): (1900, 2079),
}
_FRACTION_DIGITS = {"smalldatetime": 0, "timestamp_s": 0, "timestamp_ms": 3, "timestamp_ns": 9, "time_ns": 9, "date": 0}
_USUAL_FRACTION_DIGITS = {"postgres": 6, "duckdb": 6, "tsql": 3, "oracle": 6, "snowflake": 9}


def capacity_of(column: ColumnDefinition, engine: str) -> Capacity:
    """Of an array, that of its elements."""
    declared = (column.base_type or column.type).lower()
    if column.labels:
        return Capacity(
            "text",
            high=Decimal(len(",".join(column.labels)) if declared.startswith("set(") else max(map(len, column.labels))),
        )
    sizes = [int(each) for group in re.findall(r"\((.*?)\)", declared) for each in re.findall(r"-?\d+", group)]
    words = re.sub(r"\(.*?\)|\[\d*]", " ", declared).split() or [""]
    name = words[0].rpartition(".")[2]
    found = _number(name, sizes, engine) or _string(name, sizes, engine) or _time(name, sizes, engine)
    if found and found.kind == "number" and "unsigned" in words:
        is_integer = name in _INTEGER_BITS
        return replace(found, low=Decimal(0), high=found.high * 2 + 1 if is_integer else found.high)
    return found or Capacity("json" if name in ("json", "jsonb") else "unknown")


def _number(name: str, sizes: list[int], engine: str) -> Capacity | None:
    if name in ("bool", "boolean", "bit"):
        return _integers(0, 2 ** (sizes[0] if sizes else 1) - 1)
    if (engine, name) == ("tsql", "tinyint"):
        return _integers(0, 255)
    if name in _INTEGER_BITS:
        half = 2 ** (_INTEGER_BITS[name] - 1)
        return _integers(-half, half - 1)
    if name.startswith("u") and name[1:] in _INTEGER_BITS:
        return _integers(0, 2 ** _INTEGER_BITS[name[1:]] - 1)
    if name == "year":
        return _integers(0, 2155)
    if name in ("decimal", "numeric", "number"):
        return _decimals(*sizes) if sizes else Capacity("number")
    if name in ("money", "smallmoney"):
        bits, scale = 63 if name == "money" else 31, 4 if engine == "tsql" else 2
        return Capacity(
            "number", Decimal(-(2**bits)).scaleb(-scale), Decimal(2**bits - 1).scaleb(-scale), Decimal(scale)
        )
    if name in ("real", "float", "double"):
        is_single = name == "real" or (name == "float" and engine in ("mysql", "duckdb"))
        return Capacity("float", digits=Decimal(24 if is_single else 53))
    return None


def _string(name: str, sizes: list[int], engine: str) -> Capacity | None:
    large = re.fullmatch(r"(tiny|medium|long|n|ci|)(text|blob|clob)", name)
    if not large and not re.fullmatch(r"(n|bp)?(var)?char(acter|2)?|(var)?binary|bytea|image|raw", name):
        return None
    is_binary = bool(re.search("blob|binary|bytea|image|raw", name))
    length = sizes[0] if sizes else None
    if large and engine == "mysql":
        length = _LARGE_OBJECT_BYTES.get(large[1])
    high = Decimal(length) if length and length > 0 else UNLIMITED
    return Capacity("binary" if is_binary else "text", high=high, in_bytes=bool(large) and not is_binary)


def _time(name: str, sizes: list[int], engine: str) -> Capacity | None:
    if not re.match(r"(small)?date|time", name) or name == "daterange" or (engine, name) == ("tsql", "timestamp"):
        return None
    first, last = _YEARS.get((engine, name), (1, 9999))
    digits = sizes[0] if sizes else _FRACTION_DIGITS.get(name, _USUAL_FRACTION_DIGITS.get(engine, 0))
    return Capacity("time", Decimal(first), Decimal(last), Decimal(digits))


def shortfall(old: ColumnDefinition, source: str, new: ColumnDefinition, target: str) -> str | None:
    """What the source's type admits and the target's does not. A change of kind is for `column_types` to report."""
    had, has = capacity_of(old, source), capacity_of(new, target)
    if new.labels:
        lost = [label for label in old.labels or () if label not in new.labels]
        return f"the labels {', '.join(map(repr, lost))}" if lost else None
    if old.type.startswith("tinyint(1)") and has == _integers(0, 1):  # That is how MySQL spells boolean.
        return None
    if (had.kind, has.kind) == ("number", "float") and not had.digits and had.high > 2 ** int(has.digits):
        return f"every whole number past {2 ** int(has.digits):,}"
    if had.kind != has.kind:
        return None
    if had.kind in ("text", "binary"):
        bytes_each = 1 if had.in_bytes or not has.in_bytes else {None: 4, "utf8mb3": 3}.get(new.charset, 1)
        if had.high * bytes_each > has.high:
            return f"more than {has.high:,} {'bytes' if has.in_bytes or has.kind == 'binary' else 'characters'}"
        if had.kind == "text" and not old.labels and not _covers(new.charset, old.charset):
            return f"characters outside {new.charset}"
        return None
    if had.low < has.low or had.high > has.high:
        return (
            f"years outside {has.low} to {has.high}"
            if had.kind == "time"
            else f"values outside {has.low:,} to {has.high:,}"
        )
    if had.digits > has.digits:
        return "a double's precision" if had.kind == "float" else f"more than {has.digits} digits after the point"
    return None


def _covers(charset: str | None, other: str | None) -> bool:
    if charset in (None, other) or other == "ascii" or {charset, other} <= {"latin1", "win1252"}:
        return True
    return other is not None and charset in ("utf8", "utf8mb3", "ucs2")
