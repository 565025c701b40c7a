"""How BigQuery stores each kind of column."""

from dataclasses import replace

from google.cloud.bigquery import SchemaField

from platform_assets.warehouse.primitives.bigquery import SYNTAX
from platform_assets.warehouse.schema import KINDS, Column, Kind, Table
from platform_assets.warehouse.session import unsupported_type

_KINDS: dict[str, Kind] = {SYNTAX.types[kind]: kind for kind in KINDS if kind not in ("decimal", "json")}
_KINDS |= {"INTEGER": "integer", "FLOAT": "float", "BOOLEAN": "boolean"}  # The API's names for them.
_NUMERIC_WHOLE_DIGITS, _NUMERIC_PLACES = 29, 9


def bare_type(column: Column) -> str:
    """The type without its length or precision, which a cast does not accept."""
    if column.kind != "decimal":
        return SYNTAX.types[column.kind]
    fits = column.scale <= _NUMERIC_PLACES and column.precision - column.scale <= _NUMERIC_WHOLE_DIGITS
    return "NUMERIC" if fits else "BIGNUMERIC"


def type_of(column: Column) -> str:
    if column.kind == "decimal":
        return f"{bare_type(column)}({column.precision},{column.scale})"
    return f"STRING({column.length})" if column.length else bare_type(column)


def column_of(table: str, field: SchemaField) -> Column:
    name, type_, nullable = field.name, field.field_type, field.mode != "REQUIRED"
    if field.to_api_repr().get("collation"):
        raise unsupported_type(table, name, "text that ignores letter case")
    if field.mode == "REPEATED":
        raise unsupported_type(table, name, f"ARRAY<{type_}>")
    if type_ in ("NUMERIC", "BIGNUMERIC") and field.precision:
        return Column(name, "decimal", nullable, precision=field.precision, scale=field.scale or 0)
    if type_ == "NUMERIC":
        return Column(name, "decimal", nullable, None, _NUMERIC_WHOLE_DIGITS + _NUMERIC_PLACES, _NUMERIC_PLACES)
    if type_ not in _KINDS:
        raise unsupported_type(table, name, type_)
    return Column(name, _KINDS[type_], nullable, field.max_length)


def fitted(table: Table) -> Table:
    # A length saves nothing here, and a key's column could not be widened later.
    columns = (replace(c, kind="text" if c.kind == "json" else c.kind, length=None) for c in table.columns)
    return replace(table, columns=tuple(columns))
