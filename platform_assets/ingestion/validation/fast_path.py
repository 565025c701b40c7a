"""The fast path: polars expressions that give a cell's value where it is certainly valid, and null otherwise.

Each function returns None for a field whose constraints it cannot check, which leaves the column to pydantic.
"""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import polars as pl

from platform_assets.ingestion.validation.schema import Schema
from platform_assets.ingestion.validation.storable import dtype_of, storable
from platform_assets.warehouse.schema import Column

TEXT = pl.col("text")

BOUNDS: dict[str, Callable[[Any, Any], Any]] = {name: getattr(operator, name) for name in ("gt", "ge", "lt", "le")}
# How many digits the fast path takes before and after the decimal mark. A decimal column has its own.
_EXACT_DIGITS = {"integer": (18, 0), "float": (15, 15)}
_HARMLESS = {"type", "ref", "metadata", "serialization", "strict"}
_ISO_DAY = "^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
ISO_DATETIME = _ISO_DAY + r"[ T]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6}0{0,3})?"


def has_only(schema: Schema, *known: str) -> bool:
    """Whether the schema has only these constraints. Any other one leaves the whole column to pydantic."""
    return set(schema) <= {*_HARMLESS, *known}


def valid_text(schema: Schema, config: Schema) -> pl.Expr | None:
    options = ("max_length", "min_length", "strip_whitespace", "to_lower", "to_upper")
    if not has_only(schema, *options, "pattern", "coerce_numbers_to_str"):
        return None
    longest, shortest, strip, lower, upper = (schema.get(name, config.get(f"str_{name}")) for name in options)
    rules = [TEXT.is_not_null()]
    if longest is not None:
        rules.append(TEXT.str.len_chars() <= longest)
    if shortest:
        rules.append(TEXT.str.len_chars() >= shortest)
    if pattern := schema.get("pattern"):
        if not isinstance(pattern, str) or config.get("regex_engine", "rust-regex") != "rust-regex":
            return None
        rules.append(TEXT.str.contains(pattern))  # Polars and pydantic use the same Rust engine.
    if strip:
        rules.append(TEXT.str.strip_chars() == TEXT)
    if lower or upper:
        rules.append(~TEXT.str.contains(r"[^\x00-\x7f]"))
    value = TEXT
    if lower:
        value = TEXT.str.to_lowercase()
    elif upper:
        value = TEXT.str.to_uppercase()
    return pl.when(*rules).then(value)


def valid_email(text: pl.Expr) -> pl.Expr:
    """Ordinary ASCII addresses that email-validator would hand back unchanged."""
    import email_validator
    from email_validator.rfc_constants import CASE_INSENSITIVE_MAILBOX_NAMES

    reserved = "|".join(map(re.escape, email_validator.SPECIAL_USE_DOMAIN_NAMES))
    roles = "|".join(CASE_INSENSITIVE_MAILBOX_NAMES)
    return pl.when(
        text.str.len_bytes() <= 64,
        text.str.contains(r"^[A-Za-z0-9_+-]+(\.[A-Za-z0-9_+-]+)*@([a-z0-9]+(-[a-z0-9]+)*\.)+[a-z]{2,}$"),
        ~text.str.contains(rf"[@.]({reserved})$"),
        ~(text.str.contains(rf"(?i)^({roles})@") & text.str.contains("[A-Z]")),
    ).then(text)


def valid_number(schema: Schema, column: Column, mark: str | None) -> pl.Expr | None:
    """`mark` is the column's decimal mark, or None while only whole numbers have been seen."""
    if not has_only(schema, *BOUNDS, "max_digits", "decimal_places", "allow_inf_nan"):
        return None
    whole, places = _EXACT_DIGITS.get(column.kind, (column.precision - column.scale, column.scale))
    declared = (schema.get("max_digits", column.precision), schema.get("decimal_places", column.scale))
    if not whole or declared != (column.precision, column.scale):
        return None
    fraction = f"([{mark}][0-9]{{1,{places}}})?" if mark and places else ""
    plain = TEXT.str.replace(",", ".", literal=True) if mark == "," else TEXT
    value = plain.cast(dtype_of(column), strict=False)
    rules = [TEXT.str.contains(f"^-?[0-9]{{1,{whole}}}{fraction}$")]
    for name in BOUNDS.keys() & schema.keys():
        bound = schema[name]
        try:
            bound = storable(Decimal(str(bound)) if column.kind == "decimal" else bound, column)
        except ValueError:
            return None
        rules.append(BOUNDS[name](value, pl.lit(bound, dtype_of(column))))
    return pl.when(*rules).then(value)


def valid_date(schema: Schema) -> pl.Expr | None:
    value = TEXT.str.to_date("%Y-%m-%d", strict=False, cache=False)
    return pl.when(TEXT.str.contains(f"{_ISO_DAY}$")).then(value) if has_only(schema) else None


def valid_datetime(schema: Schema, column: Column) -> pl.Expr | None:
    if not has_only(schema, "microseconds_precision", "tz_constraint"):
        return None
    zone = {None: "Z?", "aware": "Z", "naive": ""}.get(schema.get("tz_constraint"))
    if zone is None:
        return None
    plain = TEXT.str.strip_suffix("Z").str.replace("T", " ", literal=True)
    value = plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False)
    if column.kind == "instant":
        value = value.dt.replace_time_zone("UTC")
    return pl.when(TEXT.str.contains(f"{ISO_DATETIME}{zone}$")).then(value)
