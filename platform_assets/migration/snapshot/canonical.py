"""Normalizes the values of two paired columns to one form, in which equal meaning is equal text.

A connector gives text in its engine's own format. The form depends on both columns: `2026-01-25T10:00Z` is a timestamp
beside a timestamp column, and beside a text column it is text, compared byte for byte.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import polars as pl

from platform_assets.migration.connectors import normalization
from platform_assets.migration.connectors.metadata import NUMBERS, TEXTS, ColumnMetadata, ValueKind
from platform_assets.migration.snapshot.types import arrays, floats, geometry, intervals

Form = Literal[
    "text",
    "trimmed",
    "number",
    "real",
    "boolean",
    "date",
    "time",
    "timestamp",
    "uuid",
    "binary",
    "json",
    "tagged",
    "set",
    "bits",
    "interval",
    "geometry",
]

_FORMS: dict[ValueKind, Form] = {
    **dict.fromkeys(NUMBERS, "number"),
    **{kind: kind for kind in ("boolean", "date", "time", "timestamp", "uuid", "binary", "json")},
}
_SHARED: dict[frozenset[Form], Form] = {
    frozenset({"number", "boolean"}): "number",
    frozenset({"date", "timestamp"}): "date",
    frozenset({"uuid", "binary"}): "uuid",
}
_PLAIN_NUMBER = r"^(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])$"
_PLAIN_TIMESTAMP = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]*[1-9])?$"
_UUID = r"^(?:\\x)?([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})$"
_BOOLEANS = {"true": "true", "t": "true", "1": "true", "false": "false", "f": "false", "0": "false"}


@dataclass(frozen=True)
class ColumnReading:
    """A column, and the form to read it in. Where values carry their own types, `json` and `tagged` ask for JSON."""

    column: ColumnMetadata
    form: Form
    partner: ColumnMetadata | None = None  # The column that it is compared with.

    @classmethod
    def unpaired(cls, column: ColumnMetadata) -> "ColumnReading":
        return cls(column, "interval" if column.subtype == "interval" else _FORMS.get(column.kind, "text"))

    @property
    def columns(self) -> list[ColumnMetadata]:
        return [self.column, self.partner] if self.partner else [self.column]


def shared_form(source: ColumnMetadata, target: ColumnMetadata) -> Form | None:
    """None if the two have no values in common."""
    kinds = {source.kind, target.kind}
    documents = [each.documents for each in (source, target) if each.documents]
    # Between two collections, a field that is absent and one that is null stay apart.
    sparse = len(documents) == 2 and any(each.absent for each in documents) and any(each.null for each in documents)
    if target.kind == "mixed" or sparse:
        return "tagged"
    by_subtype = _subtype_form(source, target) or _subtype_form(target, source)
    if by_subtype:
        return by_subtype
    if source.kind == "char" and target.kind in TEXTS:
        return "trimmed"  # Its padding may or may not have been carried over.
    if kinds == {"real", "float"}:
        return "real"
    forms = frozenset(_FORMS[kind] for kind in kinds if kind in _FORMS)
    if "json" in forms:
        return "json"
    return _SHARED.get(forms) if len(forms) == 2 else next(iter(forms), "text")


def _subtype_form(one: ColumnMetadata, other: ColumnMetadata) -> Form | None:
    match one.subtype:
        case "set" if other.kind == "json" or other.subtype == "set":
            return "set"
        case "bit string" if other.kind == "integer":
            return "bits"
        case "interval" if other.kind in ("text", "time"):
            return "interval"
        case "spatial" if other.kind == "text":
            return "geometry"
    return None


def normalize(values: pl.Series, reading: ColumnReading) -> pl.Series:
    kind, form = reading.column.kind, reading.form
    if kind == "char" or form == "trimmed":
        values = values.str.strip_chars_end(" ")
    if form in ("json", "tagged"):
        return _as_json(values, reading)
    if kind in ("float", "real"):
        values = _floats(values, narrow=kind == "real", may_be_narrow=form == "real")
    match form:
        case "number" | "real":
            return _with_declared_places(_numbers(values, kind), reading)
        case "boolean":
            return _or_original(values.str.to_lowercase().replace_strict(_BOOLEANS, default=None), values)
        case "timestamp":
            return _timestamps(values)
        case "date":
            return _where(values, values.str.len_bytes() != 10, _timestamps).str.replace(" 00:00:00( BC)?$", "$1")
        case "time":
            return _without_zeros(values.str.replace(r"^([0-9]{2}:[0-9]{2})$", "${1}:00"), r"^-?[0-9:]{8,9}\.[0-9]+$")
        case "uuid":
            lower = values.str.to_lowercase()
            return lower.str.replace(_UUID, "$1-$2-$3-$4-$5").zip_with(
                lower.str.contains(_UUID).fill_null(False), values
            )
        case "binary":
            return values.str.to_lowercase() if kind in ("binary", "mixed") else "\\x" + values.str.encode("hex")
        case "set":
            return _per_value(arrays.set_members if reading.column.subtype == "set" else arrays.array_members)(values)
        case "bits":
            return _bits(values, reading)
        case "interval":
            has_only_hours = any(each.kind == "time" or each.type.startswith("duration") for each in reading.columns)
            return _per_value(partial(intervals.interval, days_as_hours=has_only_hours))(values)
        case "geometry":
            return _shapes(values, reading.column)
    return values


def _or_original(changed: pl.Series, values: pl.Series) -> pl.Series:
    return changed.cast(pl.String).zip_with(changed.is_not_null(), values)


def _where(values: pl.Series, chosen: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    chosen = chosen.fill_null(False)
    if chosen.all():
        return change(values)
    return values.clone().scatter(chosen.arg_true(), change(values.filter(chosen))) if chosen.any() else values


def _per_value(one: Callable[[str], str]) -> Callable[[pl.Series], pl.Series]:
    """The slow path: in Python, once for each distinct value."""

    def change(values: pl.Series) -> pl.Series:
        distinct = values.drop_nulls().unique()
        return values.replace(distinct, pl.Series([one(text) for text in distinct], dtype=pl.String))

    return change


def _without_zeros(values: pl.Series, with_a_fraction: str) -> pl.Series:
    chosen = values.str.ends_with("0") & values.str.contains(with_a_fraction)
    return _where(values, chosen, lambda some: some.str.strip_chars_end("0").str.strip_suffix("."))


def _floats(values: pl.Series, narrow: bool, may_be_narrow: bool) -> pl.Series:
    wide = values.cast(pl.Float64, strict=False)
    short = wide.cast(pl.Float32)
    # 0.1 in 32 bits, widened, is 0.10000000149011612, and is still the same value.
    is_short = ((short.cast(pl.Float64) == wide) & may_be_narrow | narrow).fill_null(False)
    wide = short.cast(pl.Float64) if narrow else wide
    is_short &= (wide.abs() < 2**24).fill_null(False)
    text = _or_original(short.cast(pl.String).zip_with(is_short, wide.cast(pl.String)), values)
    return _where(text, wide.abs() >= 2**53, _per_value(lambda each: normalization.number(float(each))))


def _numbers(values: pl.Series, kind: ValueKind) -> pl.Series:
    if kind == "boolean":
        return values.replace({"true": "1", "t": "1", "false": "0", "f": "0"})
    if kind == "integer":
        return values
    values = _without_zeros(values, r"^-?(0|[1-9][0-9]*)\.[0-9]+$")
    # Text gets no more than that: 0042 has lost something when it becomes 42.
    return (
        _where(values, ~values.str.contains(_PLAIN_NUMBER), _per_value(normalization.number))
        if kind in NUMBERS
        else values
    )


def _with_declared_places(values: pl.Series, reading: ColumnReading) -> pl.Series:
    places = [each.sizes[1] for each in reading.columns if each.kind == "real" and len(each.sizes) == 2]
    if not places:
        return values
    is_long = values.str.count_matches("[0-9]") > floats.EXACT_DIGITS
    return _where(values, is_long, _per_value(partial(floats.real_with_places, places=places[0])))


def _bits(values: pl.Series, reading: ColumnReading) -> pl.Series:
    """As 0b00000101. Without the prefix, a repair could not tell bits from a decimal number."""
    width = next((each.sizes[0] for each in reading.columns if each.subtype == "bit field"), 1)
    radix = 2 if reading.column.subtype == "bit string" else 10
    return _per_value(lambda text: f"0b{int(text, radix):0{width}b}" if text.isdigit() else text)(values)


def _shapes(values: pl.Series, column: ColumnMetadata) -> pl.Series:
    if column.subtype == "geometric":
        return _per_value(partial(geometry.from_postgresql, type_=column.type))(values)
    return _per_value(geometry.from_mysql if column.subtype == "spatial" else geometry.from_text)(values)


def _timestamps(values: pl.Series) -> pl.Series:
    fast = _without_zeros(values.str.strip_suffix("+00").str.strip_suffix("Z"), r"^[0-9: -]{19}\.[0-9]+$")
    is_plain = fast.str.contains(_PLAIN_TIMESTAMP).fill_null(True)
    return _where(fast.zip_with(is_plain, values), ~is_plain, _per_value(normalization.timestamp))


def _as_json(values: pl.Series, reading: ColumnReading) -> pl.Series:
    column = reading.column
    if column.documents or column.kind == "mixed":
        return values  # Only its connector knows each value's type, and has written the JSON.
    if column.kind == "json" or (column.kind in TEXTS and reading.form == "json"):
        values = _per_value(partial(normalization.json_text, or_string=True))(values)
        element = next(filter(None, map(arrays.element_type, reading.columns)), None)
        if not element or reading.form == "tagged":
            return values
        is_own_type = arrays.element_type(column) == element
        return _per_value(partial(arrays.typed_array, element=element, is_own_type=is_own_type))(values)
    values = normalize(values, ColumnReading.unpaired(column))
    return values if column.kind in NUMBERS | {"boolean"} else _per_value(normalization.structure)(values)
