"""Splits a model's pydantic core schema by field, and inserts our cell parser into each field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import SchemaValidator, core_schema

from platform_assets.ingestion.sources.fields import ModelField

Schema = dict[str, Any]

FUNCTIONS = ("function-before", "function-after", "function-wrap")


@dataclass(frozen=True)
class ModelSchema:
    """Its validators take `context={field name: CellParser}`."""

    row: SchemaValidator
    each: dict[str, SchemaValidator]  # One field alone.
    declared: dict[str, Schema]  # Each field's schema as the model has it.
    config: Schema
    fields_stand_alone: bool  # False if any rule can see more than one field.


def layers(schema: Schema) -> Iterator[Schema]:
    """A field's schema from the outside in, down to its plain type."""
    yield schema
    if schema["type"] in (*FUNCTIONS, "default", "nullable"):
        yield from layers(schema["schema"])


def split_schema(model: type[BaseModel], fields: Sequence[ModelField]) -> ModelSchema:
    whole: Schema = dict(model.__pydantic_core_schema__)
    definitions = {each["ref"]: each for each in whole.get("definitions", [])}
    found: dict[str, Schema] = {}
    guarded = False

    def resolved(schema: Schema) -> Schema:
        schema = definitions[schema["schema_ref"]] if schema["type"] == "definition-ref" else schema
        return {key: value for key, value in schema.items() if key != "ref"}

    def with_parser(schema: Schema, field: ModelField) -> Schema:
        # The user's validators see the cell as the file has it; the parser comes last, just before the type.
        schema = resolved(schema)
        if schema["type"] == "json" or (schema["type"] == "function-plain" and not belongs_to_a_type(schema, model)):
            return schema
        if schema["type"] in ("default", "nullable") or (
            schema["type"] in FUNCTIONS and not belongs_to_a_type(schema, model)
        ):
            return {**schema, "schema": with_parser(schema["schema"], field)}
        return dict(core_schema.with_info_before_validator_function(_parsing_validator(field, schema), schema))

    def descend(schema: Schema) -> Schema:
        nonlocal guarded
        schema = resolved(schema)
        found[schema["type"]] = schema
        guarded |= schema["type"] in FUNCTIONS or bool(schema.get("post_init") or schema.get("custom_init"))
        if schema["type"] != "model-fields":
            return {**schema, "schema": descend(schema["schema"])}
        # Aliases are left behind: the reader has already named each cell by its field.
        with_parsers = {
            f.name: core_schema.model_field(with_parser(schema["fields"][f.name]["schema"], f))
            for f in fields
            if not f.is_computed
        }
        found["with_parsers"] = with_parsers
        return {**schema, "fields": with_parsers}

    def validator(schema: Schema) -> SchemaValidator:
        complete = core_schema.definitions_schema(schema, list(definitions.values()))
        # Left to itself, pydantic would reuse the model's own validator, which has no parsers.
        return SchemaValidator(complete, config, _use_prebuilt=False)

    row = descend(whole["schema"] if whole["type"] == "definitions" else whole)
    config = found["model"].get("config", {})
    declared = {name: field["schema"] for name, field in found["model-fields"]["fields"].items()}
    # Without its row, a computed field has no value.
    computed = {field.name: dict(core_schema.none_schema()) for field in fields if field.is_computed}
    alone = {name: field["schema"] for name, field in found["with_parsers"].items()} | computed
    sees_row = guarded or bool(computed) or _sees_other_fields([*declared.values(), *definitions.values()])
    return ModelSchema(
        row=validator(row),
        each={name: validator(schema) for name, schema in alone.items()},
        declared=declared | computed,
        config=config,
        fields_stand_alone=not sees_row,
    )


def belongs_to_a_type(schema: Schema, model: type[BaseModel]) -> bool:
    """Whether a validator comes from a type and not from the user.

    One is pendulum's, which takes "now" for a date unless our parser comes first.
    """
    owner = getattr(schema["function"]["function"], "__self__", None)
    return isinstance(owner, type) and not issubclass(model, owner)


def _sees_other_fields(part: Any) -> bool:
    if isinstance(part, dict):
        return part.get("type") == "with-info" or "default_factory" in part or _sees_other_fields(list(part.values()))
    return isinstance(part, list | tuple) and any(map(_sees_other_fields, part))


def _parsing_validator(field: ModelField, schema: Schema) -> Any:
    members = schema.get("members") or schema.get("expected") or []
    choices = {(member.value if isinstance(member, Enum) else member): member for member in members}
    words = {word.casefold(): member for word, member in choices.items() if isinstance(word, str)}
    if len(words) < len(choices):
        words = {}

    def parse(value: Any, info: Any) -> Any:
        if type(value) is not str:
            return value
        value = info.context[field.name](value)
        if choices and not isinstance(value, list | dict):
            return choices.get(value, words.get(value.strip().casefold(), value) if words else value)
        return value

    return parse
