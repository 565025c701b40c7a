"""The type of a value that comes with no schema, where the value and the model's field leave no doubt."""

import re
from typing import Any

from platform_assets.core.wording import quoted
from platform_assets.ingestion.cdc.values import TIMES, TIMESTAMPS, LogicalType, is_variable_scale_decimal
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.fields import ModelField

NUMBER_KINDS = ("decimal", "integer", "float")
PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
BASE64 = re.compile(r"(?=.)(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")

_PLAIN, _DATE, _ISO_DATE = LogicalType(""), LogicalType("Date"), LogicalType("IsoDate")
_VARIABLE_SCALE = LogicalType("VariableScaleDecimal")


class SchemalessTypes:
    """Infers the types of one file. It keeps state, since a column's other values can show that it is not base64."""

    def __init__(self) -> None:
        self._plain_numbers: set[str] = set()
        self._maybe_base64: dict[str, FileError] = {}

    def type_of(self, value: Any, field: ModelField, column: str, line: int) -> LogicalType:
        """Raises FileError."""
        kind = field.column.kind
        if kind != "json" and is_variable_scale_decimal(value):
            return _VARIABLE_SCALE
        if kind in NUMBER_KINDS and field.name not in self._plain_numbers:
            self._observe_number(value, field, column, line)
        elif kind == "date":
            return _DATE if type(value) is int else _ISO_DATE  # Every mode that writes a date as a number counts days.
        elif kind in ("timestamp", "instant", "time") and type(value) is int:
            milli, micro, nano = TIMES if kind == "time" else TIMESTAMPS
            raise FileError(
                f"with no schema, {value} could count milliseconds, microseconds or nanoseconds. Send the events with "
                f'their schema, or set changes=Debezium(types={{"{field.name}": "{micro}"}}) on the source, '
                f'or "{milli}" or "{nano}" there.',
                line,
                column,
            )
        return _PLAIN

    def refuse_undecided(self) -> None:
        """Rejects a column that could still be base64. Call this at the end of the file."""
        for name, error in self._maybe_base64.items():
            if name not in self._plain_numbers:
                raise error

    def _observe_number(self, value: Any, field: ModelField, column: str, line: int) -> None:
        if not isinstance(value, str):
            self._plain_numbers.add(field.name)
        elif not BASE64.fullmatch(value):
            if PLAIN_NUMBER.fullmatch(value):
                self._plain_numbers.add(field.name)
        elif field.name not in self._maybe_base64:
            # Even 1234 is base64, and the model's places need not be those of the database's column.
            self._maybe_base64[field.name] = FileError(
                f"with no schema, {quoted(value)} could be a decimal in base64, whose scale is not known. Send the "
                f'events with their schema, or set changes=Debezium(types={{"{field.name}": "Decimal(2)"}}) on the '
                'source, with the scale that the database has, or "String" there if the digits are written out.',
                line,
                column,
            )
