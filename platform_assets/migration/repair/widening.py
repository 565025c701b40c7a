"""Chooses a wider type for a target column that has cut or rounded the source's values."""

import re
from collections.abc import Iterator, Sequence

from platform_assets.migration.catalog.structure import TableStructure
from platform_assets.migration.connectors.metadata import TEMPORAL, TEXTS
from platform_assets.migration.diff.causes import Cause
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.repair.dialects import Dialect
from platform_assets.migration.snapshot.pairing import Pair
from platform_assets.migration.snapshot.transformations.derived import Derived

_NARROWED = ("truncated", "rounded", "time cut", "floated")


def widenings(table: Comparison, structure: TableStructure, causes: Sequence[Cause], dialect: Dialect) -> Iterator[str]:
    narrowed = {cause.column for cause in causes if cause.kind in _NARROWED}
    for pair in table.pairing.pairs:
        column = structure.column(pair.name)
        if pair.name not in narrowed or isinstance(pair.target, Derived) or structure.is_view:
            continue
        if not column or column.is_computed or column.generator:
            continue
        type_ = wider_type(table, pair, dialect)
        statement = dialect.alter_type(structure.name, column, type_) if type_ else None
        if statement:
            yield statement


def decimal_places(table: Comparison, column: str, rows: str) -> int:
    """The most digits that any value of the column has after its decimal point."""
    fraction = rf"regexp_extract({column}, '\.([0-9]+)$', 1)"
    return int(table.value(f"select coalesce(max(length({fraction})), 0) from {rows}"))


def wider_type(table: Comparison, pair: Pair, dialect: Dialect) -> str | None:
    """None if the column can already hold the source's values, since then it was the load that cut them."""
    kind, declared = pair.target.kind, pair.target.type.lower()
    sizes = [int(number) for number in re.findall(r"(?<=[(,])\s*(\d+)", declared)]  # As in decimal(9, 2).
    if kind in TEXTS:
        longest = table.value(f"select max(length({pair.slot})) from source")
        if sizes and sizes[0] < longest:
            return dialect.wider_text_type(longest, in_key=pair in table.pairing.key)
        return None

    places = decimal_places(table, pair.slot, "source")
    if kind in TEMPORAL:
        if kind != "date" and _second_digits(declared, sizes, dialect) >= places:
            return None
        has_zone = "with time zone" in declared and "without" not in declared
        return "timestamptz" if has_zone else dialect.type_for("timestamp", 0)
    if _holds_numbers(pair, sizes, places):
        return None
    if pair.source.kind == "float" and kind == "real":
        return dialect.type_for("float", 0)
    # A decimal rounds a float, and only the rows that were read are known to fit.
    has_unread_rows = table.snapshot.filters or table.snapshot.limits.keys or table.is_live
    if kind in ("float", "real") and has_unread_rows:
        return None
    declared_places = pair.source.sizes[1:2] if pair.source.kind == "decimal" else ()
    return dialect.type_for("decimal", max([places, *declared_places]))


def _second_digits(declared: str, sizes: list[int], dialect: Dialect) -> int:
    if sizes:
        return sizes[0]
    return dialect.default_second_digits if declared in ("datetime", "timestamp") else 6


def _holds_numbers(pair: Pair, sizes: list[int], places: int) -> bool:
    match pair.target.kind:
        case "integer":
            return places == 0
        case "decimal":
            scale = sizes[1] if len(sizes) > 1 else 0
            return not sizes or scale >= places
        case "float":
            return pair.source.kind in ("float", "real")
        case "real":
            return pair.source.kind == "real"
    return True
