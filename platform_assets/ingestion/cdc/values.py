"""Decodes the values of Kafka Connect's and Debezium's logical types: exactly, or not at all."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, Self

from platform_assets.warehouse.schema import Kind

# By the last part of a type's name, which Debezium and Kafka Connect share: how many digits a second's fraction has.
TIMESTAMPS = {"Timestamp": 3, "MicroTimestamp": 6, "NanoTimestamp": 9}
TIMES = {"Time": 3, "MicroTime": 6, "NanoTime": 9}
DURATIONS = {"MicroDuration": 6, "NanoDuration": 9}

_DECLARED = re.compile(rf"Decimal\((-?[0-9]{{1,3}})\)|String|Date|{'|'.join([*TIMESTAMPS, *TIMES])}")
_NAMESPACES = ("io.debezium.", "org.apache.kafka.connect.data.")
_LONGEST_DECIMAL = 200  # In base64. No column holds a number of that many digits.


@dataclass(frozen=True)
class LogicalType:
    name: str  # Empty for a plain value.
    scale: Any = None  # Of a Decimal.
    items: "LogicalType | None" = None  # Of an array.

    @classmethod
    def of_schema(cls, schema: Mapping[str, Any]) -> Self:
        name, parameters, items = str(schema.get("name")), schema.get("parameters"), schema.get("items")
        return cls(
            name.rpartition(".")[2] if name.startswith(_NAMESPACES) else "",
            parameters.get("scale") if isinstance(parameters, dict) else None,
            cls.of_schema(items) if isinstance(items, dict) else None,
        )

    @classmethod
    def declared(cls, text: str) -> Self:
        """Parses a value of `Debezium(types=...)`."""
        match = _DECLARED.fullmatch(text)
        if match is None:
            names = ", ".join(["Decimal(2) or another scale", "String", "Date", *TIMESTAMPS, *TIMES])
            raise ValueError(f"{text} is not a type. Use one of {names}")
        return cls("Decimal", match[1]) if match[1] else cls(text)


def is_variable_scale_decimal(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"scale", "value"}


def decode(value: Any, logical: LogicalType, kind: Kind) -> Any:
    """A number or an ISO text for a field of this kind. Raises ValueError for a value that its type cannot have."""
    name = logical.name
    if isinstance(value, list):
        return [decode(item, logical.items or logical, kind) for item in value]
    if name == "VariableScaleDecimal" and is_variable_scale_decimal(value):
        return _decimal(value["value"], value["scale"])
    if isinstance(value, str):
        if name == "Decimal":
            return _decimal(value, logical.scale)
        if name in ("IsoDate", "IsoTime", "IsoTimestamp") and kind != "instant":
            return value.removesuffix("Z")  # The column has no zone, though Debezium writes one.
    if type(value) is int and kind != "integer":
        try:
            return _temporal(value, name, kind)
        except OverflowError:
            raise ValueError(
                f"as a {name} this is outside the years 1 to 9999, as infinity is. Correct the value"
            ) from None
    return value


def _decimal(encoded: Any, scale: Any) -> Decimal:
    """The unscaled number is big-endian two's complement, in base64."""
    if not re.fullmatch(r"-?[0-9]{1,3}", str(scale)):
        raise ValueError("this decimal comes with no scale that can be used. Write the number itself")
    try:
        content = base64.b64decode(encoded, validate=True) if len(encoded) <= _LONGEST_DECIMAL else b""
    except (ValueError, TypeError):
        content = b""
    if not content:
        raise ValueError("this is not a decimal in base64, which its type calls for. Write the number itself")
    # From text, since arithmetic would round to the context's 28 digits.
    exact = Decimal(f"{int.from_bytes(content, signed=True)}E{-int(scale)}")
    return Decimal(f"{exact:f}")


def _temporal(count: int, name: str, kind: Kind) -> str | int:
    if name == "Date":
        return (date(1970, 1, 1) + timedelta(days=count)).isoformat()
    if name in TIMESTAMPS:
        seconds, fraction = _split_seconds(count, TIMESTAMPS[name])
        zone = "Z" if kind == "instant" else ""
        return f"{(datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()}{fraction}{zone}"
    sign = "-" if count < 0 else ""
    if name in TIMES:  # MySQL's TIME can be negative, or longer than a day.
        seconds, fraction = _split_seconds(abs(count), TIMES[name])
        return f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"
    if name in DURATIONS and kind == "text":
        seconds, fraction = _split_seconds(abs(count), DURATIONS[name])
        return f"{sign}PT{seconds}{fraction}S"
    return count


def _split_seconds(count: int, digits: int) -> tuple[int, str]:
    seconds, fraction = divmod(count, 10**digits)
    return seconds, f".{fraction:0{digits}}" if fraction else ""
