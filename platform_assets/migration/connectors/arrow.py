"""Classifies Arrow types and renders Arrow values as text, for the engines that return Arrow."""

import polars as pl
import pyarrow as pa

from platform_assets.migration.connectors import normalization
from platform_assets.migration.connectors.metadata import ValueKind


def kind_of(type_: pa.DataType) -> ValueKind:
    tests: dict[ValueKind, bool] = {
        "uuid": getattr(type_, "extension_name", "") == "arrow.uuid",
        "json": pa.types.is_nested(type_) or getattr(type_, "extension_name", "") == "arrow.json",
        "integer": pa.types.is_integer(type_),
        "decimal": pa.types.is_decimal(type_),
        "float": pa.types.is_float64(type_),
        "real": pa.types.is_floating(type_),
        "boolean": pa.types.is_boolean(type_),
        "date": pa.types.is_date(type_),
        "time": pa.types.is_time(type_),
        "timestamp": pa.types.is_timestamp(type_),
        "binary": "binary" in str(type_),
        "unknown": pa.types.is_null(type_),
    }
    if pa.types.is_dictionary(type_):
        return kind_of(type_.value_type)
    return next((kind for kind, fits in tests.items() if fits), "text")


def text_of(values: pa.Array) -> pl.Series:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    if pa.types.is_nested(values.type) or pa.types.is_interval(values.type) or pa.types.is_duration(values.type):
        each = values.to_pylist(maps_as_pydicts="strict")
        return pl.Series([None if value is None else normalization.plain(value) for value in each], dtype=pl.String)
    if kind_of(values.type) == "binary":
        return "\\x" + pl.Series(values.cast(pa.large_binary())).bin.encode("hex")
    if pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp(values.type.unit))  # It is stored in UTC.
    elif pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
    return pl.Series(values.cast(pa.large_string()))
