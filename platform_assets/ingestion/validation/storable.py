"""The last test of a value that the model accepts: it must fit its column with nothing lost."""

import json
import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Context, Decimal, Inexact, InvalidOperation
from enum import Enum
from typing import Any

import polars as pl
import pydantic
from pydantic_core import to_jsonable_python

from platform_assets.warehouse.schema import Column, Kind

_DTYPES: dict[Kind, pl.DataType] = {
    "text": pl.String(),
    "json": pl.String(),
    "integer": pl.Int64(),
    "float": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Date(),
    "time": pl.Time(),
    "timestamp": pl.Datetime("us"),
    "instant": pl.Datetime("us", "UTC"),
}
# As text these are asterisks, which would take the place of the value.
_SECRETS = (pydantic.SecretStr, pydantic.SecretBytes, pydantic.Secret)


def dtype_of(column: Column) -> pl.DataType:
    return pl.Decimal(column.precision, column.scale) if column.kind == "decimal" else _DTYPES[column.kind]


def storable(value: Any, column: Column) -> object:
    """The value as its column stores it. Raises ValueError if that would change it."""
    if isinstance(value, Enum):
        value = value.value
    if value is None:
        if not column.nullable:
            raise ValueError("a value is required here")
        return None
    match column.kind, value:
        case "text", _:
            text = value if type(value) is str else _text(value)
            if column.length is not None and len(text) > column.length:
                raise ValueError(f"this is longer than the {column.length} characters that the field allows")
            return text
        case "integer", int():
            if not -(2**63) <= value < 2**63:
                raise ValueError("this is too large for a 64-bit integer. Declare the field as str or Decimal")
            return int(value)
        case "decimal", Decimal() | int() | float():
            return _decimal(Decimal(repr(value) if isinstance(value, float) else value), column)
        case "float", float() | int() | Decimal():
            if not math.isfinite(value):
                raise ValueError("this is not a finite number")
            return float(value)
        case "timestamp", date() if not isinstance(value, datetime):
            return datetime(value.year, value.month, value.day)
        case "boolean", bool():
            return value
        case "timestamp" | "instant", datetime():
            return _naive_utc(value).replace(tzinfo=UTC if column.kind == "instant" else None)
        case "date", date() if not isinstance(value, datetime):
            return date(value.year, value.month, value.day)
        case "time", time():
            if value.utcoffset():
                raise ValueError("a time of day is stored without a zone. Give it in UTC")
            return time(value.hour, value.minute, value.second, value.microsecond)
        case "json", _:
            return json_text(value)
    raise ValueError(f"the model gives a {type(value).__name__} for this {column.kind} field. Correct its validator")


def _text(value: Any) -> str:
    if isinstance(value, _SECRETS):
        value = value.get_secret_value()
    plain = to_jsonable_python(value, fallback=str)
    return plain if isinstance(plain, str) else json_text(value)


def _decimal(value: Decimal, column: Column) -> Decimal:
    exact = Context(prec=column.precision, traps=[Inexact, InvalidOperation])
    try:
        if value.is_finite():
            return value.quantize(Decimal(1).scaleb(-column.scale), context=exact)
    except (Inexact, InvalidOperation):
        pass
    raise ValueError(
        f"this does not fit {column.precision} digits with {column.scale} places, and is never rounded. "
        "Correct it, or set max_digits and decimal_places on the field"
    )


def _naive_utc(value: datetime) -> datetime:
    plain = datetime(*value.timetuple()[:6], value.microsecond)
    try:
        return plain - (value.utcoffset() or timedelta())
    except OverflowError:
        raise ValueError("this time is out of range in UTC") from None


def json_text(value: Any) -> str:
    """JSON in which a Decimal stays a number, digit for digit."""
    if isinstance(value, _SECRETS):
        value = value.get_secret_value()
    if isinstance(value, pydantic.BaseModel):
        value = value.model_dump()
    if isinstance(value, dict):
        return "{" + ",".join(f"{json_text(_text(key))}:{json_text(each)}" for key, each in value.items()) + "}"
    if isinstance(value, set | frozenset):
        return "[" + ",".join(sorted(map(json_text, value))) + "]"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(json_text, value)) + "]"
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    if isinstance(value, datetime) and (value.utcoffset() or timedelta()).seconds % 60:
        value = _naive_utc(value).replace(tzinfo=UTC)  # JSON's offsets have no seconds.
    return json.dumps(
        to_jsonable_python(value, fallback=str), ensure_ascii=False, allow_nan=False, separators=(",", ":")
    )
