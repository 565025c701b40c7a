"""Pydantic's verdict on one row or one cell. Every other path must agree with it, and it words each error."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticUndefined

from platform_assets.ingestion.parsing.parser import Speller
from platform_assets.ingestion.rejections.errors import FileError, RowError
from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.validation.schema import take_apart
from platform_assets.ingestion.validation.storable import storable

REFUSED = object()

_EMPTY = "a value is required here. Fill the cell in, or let the field be None"


class Judge:
    def __init__(self, model: type[BaseModel], fields: Sequence[ModelField]) -> None:
        self.fields = fields
        self.schema = take_apart(model, fields)
        # An empty cell is NULL. Where the field allows no NULL but has a default, it is that default.
        self._defaulted = {field.name for field in fields if not field.required and not field.accepts_null}

    def row(
        self, cells: Mapping[str, str | None], spellers: Mapping[str, Speller], headers: Mapping[str, str]
    ) -> tuple[object, ...] | list[RowError]:
        """The row's values, or all that is wrong with it."""

        def problem(name: str | None, kind: str, message: str) -> RowError:
            if name and name in cells and cells[name] is None and kind.endswith("_type"):
                kind, message = "missing", _EMPTY
            return RowError(headers.get(name, name) if name else None, cells.get(name or ""), kind, message)

        given = {name: cell for name, cell in cells.items() if cell is not None or name not in self._defaulted}
        try:
            record = self.schema.row.validate_python(given, context=spellers)
        except ValidationError as error:
            return [
                problem(
                    str(fault["loc"][0]) if fault["loc"] else None,
                    fault["type"],
                    "".join(f"{part}: " for part in fault["loc"][1:]) + fault["msg"].removeprefix("Value error, "),
                )
                for fault in error.errors(include_url=False, include_context=False, include_input=False)
            ]
        except FileError:
            raise
        except Exception as error:  # A validator of the user's that did not expect this row.
            message = f"a validator of the model failed with {type(error).__name__}: {error}"
            return [problem(self._culprit(given, spellers, type(error)), "validator_failed", message)]
        values, problems = [], []
        for field in self.fields:
            try:
                values.append(storable(getattr(record, field.name), field.column))
            except ValueError as error:
                problems.append(problem(field.name, "does_not_fit", str(error)))
        return problems or tuple(values)

    def cell(self, field: ModelField, text: str | None, speller: Speller, in_file: bool = True) -> object:
        """The value of one cell by its field's own rules, or REFUSED."""
        absent = text is None and (not in_file or field.name in self._defaulted)
        try:
            value = self.schema.each[field.name].validate_python(
                PydanticUndefined if absent else text, context={field.name: speller}
            )
            return storable(value, field.column)
        except FileError:
            raise
        except Exception:
            return REFUSED

    def _culprit(self, given: Mapping[str, str | None], spellers: Mapping[str, Speller], kind: type) -> str | None:
        if self.schema.fields_stand_alone:
            for name, text in given.items():
                try:
                    self.schema.each[name].validate_python(text, context=spellers)
                except Exception as error:
                    if type(error) is kind:
                        return name
        return None
