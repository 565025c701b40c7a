"""What a model's fields mean for a file's columns and a table's columns."""

import types
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import pydantic
from pydantic import AliasChoices, AliasPath, BaseModel
from pydantic.fields import ComputedFieldInfo, FieldInfo
from pydantic_core import PydanticUndefined

from platform_assets.ingestion.sources.model_features import refuse_serializers, refuse_unsupported
from platform_assets.warehouse.schema import Column, Kind

MAX_DIGITS = 38
# This applies to a Decimal that declares no places. A value with more is a bad row; it is never rounded.
DEFAULT_PLACES = 9

# The first match counts: a bool is also an int, and a datetime also a date.
_KINDS: list[tuple[Any, Kind]] = [
    (bool, "boolean"),
    (int, "integer"),
    (Decimal, "decimal"),
    (float, "float"),
    (pydantic.AwareDatetime, "instant"),
    ((datetime, pydantic.NaiveDatetime, pydantic.PastDatetime, pydantic.FutureDatetime), "timestamp"),
    ((date, pydantic.PastDate, pydantic.FutureDate), "date"),
    (time, "time"),
    ((BaseModel, Mapping, list, tuple, set, frozenset), "json"),
]

_FAMILIES: list[list[Kind]] = [["integer", "float", "decimal"], ["date", "timestamp"]]


@dataclass(frozen=True)
class ModelField:
    name: str
    headers: tuple[str, ...]  # What a file may call it; the first is the preferred one, and the last is its name.
    required: bool  # Whether the file must have this column.
    accepts_null: bool
    column: Column
    default: object  # A nullable field's plain default, which makes an absent value differ from an empty one.
    is_control: bool = False  # It says what kind of event a row is, and is not a field of the model.
    is_computed: bool = False  # The model gives its value, and no file does.


def fields_of(model: type[BaseModel], grain: Sequence[str]) -> tuple[ModelField, ...]:
    if not model.__pydantic_complete__ and not model.model_rebuild(raise_errors=False):
        raise ValueError(f"source_model: {model.__name__} uses a type that is not defined; import or define it first")
    refuse_unsupported(model)
    names = [*model.model_fields, *model.model_computed_fields]
    if len({name.lower() for name in names}) < len(names):
        raise ValueError("source_model: two fields differ only in letter case, which a table cannot hold; rename one")
    too_long = [name for name in names if len(name.encode()) > 63]
    if too_long:
        raise ValueError(
            f"source_model: {too_long[0]} is over the 63 bytes of a column's name; shorten it and use an alias"
        )
    declared = [_field(name, info, name in grain) for name, info in model.model_fields.items()]
    if model.model_config.get("validate_by_alias") is False:
        declared = [replace(field, headers=(field.name,)) for field in declared]
    return (*declared, *(_computed(name, info) for name, info in model.model_computed_fields.items()))


def _computed(name: str, info: ComputedFieldInfo) -> ModelField:
    annotation = info.return_type
    if annotation is PydanticUndefined:
        getter = getattr(info.wrapped_property, "fget", None) or getattr(info.wrapped_property, "func", None)
        try:
            annotation = get_type_hints(getter, include_extras=True)["return"]
        except NameError:
            raise ValueError(f"source_model: {name} returns a type that is not defined; import it first") from None
    field = _field(name, FieldInfo.from_annotation(annotation), in_grain=False)
    return replace(field, headers=(name,), required=False, is_computed=True)


def _field(name: str, info: FieldInfo, in_grain: bool) -> ModelField:
    metadata = list(info.metadata)
    options = list(_plain_types(info.annotation, metadata))
    refuse_serializers(name, metadata)
    accepts_null = type(None) in options or Any in options
    kind = _common_kind({_kind(option) for option in options if option is not type(None)})

    def declared(constraint: str) -> int | None:
        values = (getattr(item, constraint, None) for item in reversed(metadata))
        return next((value for value in values if value is not None), None)

    precision = scale = 0
    if kind == "decimal":
        digits, places = declared("max_digits"), declared("decimal_places")
        scale = DEFAULT_PLACES if places is None else places
        precision = MAX_DIGITS if digits is None or places is None else digits
        if not scale <= precision <= MAX_DIGITS:
            raise ValueError(f"source_model: {name} needs decimal_places <= max_digits <= {MAX_DIGITS}")
    nullable = (accepts_null or info.default is None) and not in_grain
    length = declared("max_length") if kind == "text" else None
    aliases = list(dict.fromkeys(_aliases(info.validation_alias or info.alias)))
    headers = tuple(aliases if aliases[-1:] == [name] else [*aliases, name])
    column = Column(name, kind, nullable, length, precision, scale)
    default = info.default if accepts_null and not info.is_required() and not info.default_factory else None
    if accepts_null and info.default_factory in (list, dict):
        default = [] if info.default_factory is list else {}
    return ModelField(name, headers, info.is_required(), accepts_null, column, default)


def _common_kind(kinds: set[Kind]) -> Kind:
    """Returns the member of a union that can hold all the others, or text if none can."""
    if len(kinds) == 1:
        return next(iter(kinds))
    for family in _FAMILIES:
        if kinds and kinds <= set(family):
            return max(kinds, key=family.index)
    return "text"


def _aliases(alias: str | AliasPath | AliasChoices | None) -> list[str]:
    if isinstance(alias, AliasChoices):
        return [name for choice in alias.choices for name in _aliases(choice)]
    if isinstance(alias, AliasPath):
        return [".".join(map(str, alias.path))]
    return [alias] if alias else []


def _plain_types(annotation: Any, metadata: list[Any]) -> Iterator[Any]:
    """Yields the plain types that an annotation allows. Constraints met on the way are put in front of `metadata`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    # A NewType has a supertype, and a type alias has a value.
    inner = getattr(annotation, "__supertype__", None) or getattr(annotation, "__value__", None)
    if origin is Annotated:
        metadata[:0] = [
            part for item in arguments[1:] for part in (item.metadata if isinstance(item, FieldInfo) else [item])
        ]
        yield from _plain_types(arguments[0], metadata)
    elif origin in (Union, types.UnionType):
        for argument in arguments:
            yield from _plain_types(argument, metadata)
    elif origin is Literal:
        for value in arguments:
            yield from _plain_types(type(value), metadata)
    elif inner:
        yield from _plain_types(inner, metadata)
    elif isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from (type(member.value) for member in annotation)
    else:
        yield origin or annotation


def _kind(option: Any) -> Kind:
    if not isinstance(option, type):
        return "text"
    if is_dataclass(option) or option is Sequence:
        return "json"
    return next((kind for classes, kind in _KINDS if issubclass(option, classes)), "text")
