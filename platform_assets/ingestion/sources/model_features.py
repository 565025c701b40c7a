"""The features of a pydantic model that a table cannot honour. They are refused, since ignoring them would mislead."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, PlainSerializer, RootModel, WrapSerializer

_USE_A_VALIDATOR = 'Change the value in a validator instead, or set when_used="json" on the serializer'


def refuse_unsupported(model: type[BaseModel]) -> None:
    if issubclass(model, RootModel):
        raise ValueError("source_model: a RootModel has no named columns. Declare a TableModel with a field for each")
    decorators = model.__pydantic_decorators__
    serializers: dict[str, Any] = {**decorators.field_serializers, **decorators.model_serializers}
    for name, decorator in serializers.items():
        if _applies_to_values(decorator.info.when_used):
            raise ValueError(f"source_model: the serializer {name} would not run in a load. {_USE_A_VALIDATOR}")
    for name, info in model.model_fields.items():
        if info.exclude or getattr(info, "exclude_if", None):
            raise ValueError(
                f"source_model: {name} sets exclude, but every field is stored. "
                "Remove the field to leave its column out, or remove exclude"
            )
        if model.model_config.get("serialize_by_alias") and info.serialization_alias not in (None, name):
            raise ValueError(
                f"source_model: serialize_by_alias would rename {name}, but a column has its field's name. "
                "Remove that setting, and name the field as the column should be"
            )


def refuse_serializers(name: str, metadata: Iterable[Any]) -> None:
    for item in metadata:
        if isinstance(item, PlainSerializer | WrapSerializer) and _applies_to_values(item.when_used):
            raise ValueError(f"source_model: the serializer of {name} would not run in a load. {_USE_A_VALIDATOR}")


def _applies_to_values(when_used: str) -> bool:
    """A table holds values, so a serializer that is only for JSON has no bearing on it."""
    return not when_used.startswith("json")
