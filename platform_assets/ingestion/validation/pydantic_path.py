"""Validates one row or one cell with pydantic.

The fast path must agree with it, and all error messages come from it.
"""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticUndefined

from platform_assets.ingestion.parsing.parser import CellParser
from platform_assets.ingestion.rejections.errors import FileError, RowError
from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.validation.schema import split_schema
from platform_assets.ingestion.validation.storable import storable

INVALID = object()

_EMPTY = "a value is required here. Fill the cell in, or let the field be None"


class PydanticValidator:
    def __init__(self, model: type[BaseModel], fields: Sequence[ModelField]) -> None:
        self.fields = fields
        self.schema = split_schema(model, fields)
        # An empty cell is NULL. Where the field allows no NULL but has a default, it is that default.
        self._defaulted = {field.name for field in fields if not field.required and not field.accepts_null}

    def row(
        self, cells: Mapping[str, str | None], parsers: Mapping[str, CellParser], headers: Mapping[str, str]
    ) -> tuple[object, ...] | list[RowError]:
        """Returns the row's values, or all of its errors."""

        def row_error(name: str | None, kind: str, message: str) -> RowError:
            if name and name in cells and cells[name] is None and kind.endswith("_type"):
                kind, message = "missing", _EMPTY
            return RowError(headers.get(name, name) if name else None, cells.get(name or ""), kind, message)

        given = {name: cell for name, cell in cells.items() if cell is not None or name not in self._defaulted}
        try:
            record = self.schema.row.validate_python(given, context=parsers)
        except ValidationError as error:
            return [
                row_error(
                    str(detail["loc"][0]) if detail["loc"] else None,
                    detail["type"],
                    "".join(f"{part}: " for part in detail["loc"][1:]) + detail["msg"].removeprefix("Value error, "),
                )
                for detail in error.errors(include_url=False, include_context=False, include_input=False)
            ]
        except FileError:
            raise
        except Exception as error:  # A validator of the user's that did not expect this row.
            message = f"a validator of the model failed with {type(error).__name__}: {error}"
            return [row_error(self._failing_field(given, parsers, type(error)), "validator_failed", message)]
        values, errors = [], []
        for field in self.fields:
            try:
                value = getattr(record, field.name)
            except Exception as error:  # A computed field runs the user's code.
                message = f"computing it failed with {type(error).__name__}: {error}"
                errors.append(row_error(field.name, "validator_failed", message))
                continue
            try:
                values.append(storable(value, field.column))
            except ValueError as error:
                errors.append(row_error(field.name, "does_not_fit", str(error)))
        return errors or tuple(values)

    def cell(self, field: ModelField, text: str | None, parser: CellParser, in_file: bool = True) -> object:
        """Returns the value of one cell under its field's own rules, or INVALID."""
        absent = text is None and (not in_file or field.name in self._defaulted)
        try:
            value = self.schema.each[field.name].validate_python(
                PydanticUndefined if absent else text, context={field.name: parser}
            )
            return storable(value, field.column)
        except FileError:
            raise
        except Exception:
            return INVALID

    def _failing_field(
        self, given: Mapping[str, str | None], parsers: Mapping[str, CellParser], kind: type
    ) -> str | None:
        """Finds the field whose validator raises this kind of exception."""
        if self.schema.fields_stand_alone:
            for name, text in given.items():
                try:
                    self.schema.each[name].validate_python(text, context=parsers)
                except Exception as error:
                    if type(error) is kind:
                        return name
        return None
