"""Derives from a source the columns that its files, its events and its table have."""

from dataclasses import replace

from platform_assets.ingestion.sources.changes import DeleteMarker, control_field, field_for
from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.sources.hidden_columns import HIDDEN, LINEAGE, LINEAGE_NAMES
from platform_assets.ingestion.sources.source import Feed, Source, model_fields
from platform_assets.warehouse.schema import Table


def supplied_fields(source: Source) -> tuple[ModelField, ...]:
    """Returns the model's fields, without those that it computes."""
    return tuple(field for field in model_fields(source) if not field.is_computed)


def fields(source: Source) -> tuple[ModelField, ...]:
    """Returns what a reader looks for in a file: the model's fields, then the columns that describe an event."""
    read = supplied_fields(source)
    controls = list(source.changes.decoded_columns()) if source.changes else []
    marker = delete_marker(source)
    if marker is None:
        return (*read, *map(control_field, controls))
    if not field_for(marker.column, model_fields(source)):
        controls.insert(0, marker.column)
    # A file of nothing but deletes may lack the other columns.
    needed = row_identity(source).key
    relaxed = (field if field.name in needed else replace(field, required=False) for field in read)
    return (*relaxed, *map(control_field, controls))


def delete_marker(source: Source) -> DeleteMarker | None:
    if isinstance(source, Feed):
        return DeleteMarker.declared(source.deleted)
    return source.changes.delete_marker() if source.changes else None


def order_columns(source: Source) -> tuple[str, ...]:
    return source.changes.order_columns(model_fields(source)) if source.changes else ()


def row_identity(source: Source) -> Table:
    """Returns the columns by which a later row resolves a bad one: the grain and an event's order, or `replace_by`."""
    columns = HIDDEN | {field.name: field.column for field in model_fields(source)}
    names = tuple(dict.fromkeys([*source.grain, *order_columns(source), *source.replace_by]))
    return Table(source.table_name, tuple(columns[name] for name in names), names)


def model_table(source: Source) -> Table:
    columns = tuple(field.column for field in model_fields(source))
    return Table(source.table_name, columns, tuple(source.grain), schema=source.schema_name)


def table(source: Source) -> Table:
    """Returns the source's table in the warehouse."""
    plain = model_table(source)
    if not source.lineage_columns:
        return plain
    return replace(plain, columns=(*plain.columns, *LINEAGE), uncompared=LINEAGE_NAMES)
