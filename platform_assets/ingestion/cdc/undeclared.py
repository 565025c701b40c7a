"""Rejects a file with change markers that its source does not read, so that no deleted row loads as a live one."""

import json

import polars as pl

from platform_assets.core.wording import quoted
from platform_assets.ingestion.cdc.debezium import Debezium
from platform_assets.ingestion.cdc.markers import AIRBYTE_JSON, Marker, is_flattened_debezium, marker_of
from platform_assets.ingestion.cdc.placeholder import DEFAULT_PLACEHOLDER
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.changes import field_for
from platform_assets.ingestion.sources.source import Feed, Source, model_fields
from platform_assets.ingestion.sources.source_columns import delete_marker
from platform_assets.ingestion.validation.delete_markers import read_marker


def refuse_undeclared_changes(source: Source, batch: Batch) -> None:
    """Raises FileError."""
    declared = delete_marker(source)
    if batch.marked is not None:
        _refuse_deletes(source, batch, batch.marked)
    if declared and is_flattened_debezium(declared.column):
        _refuse_placeholders(batch)


def _declared_deletes(source: Source, batch: Batch) -> pl.Series:
    """Returns the lines of the declared deletes.

    A tool can set two markers on one row, and declaring either is enough.
    """
    declared = delete_marker(source)
    if declared is None:
        return batch.lines.clear()
    field = field_for(declared.column, model_fields(source))
    cells = batch.cells.get_column(field.name if field else declared.column, default=None)
    if cells is None:
        return batch.lines.clear()
    return batch.lines.filter(read_marker(declared, cells, source.date_format))


def _refuse_deletes(source: Source, batch: Batch, marked: pl.DataFrame) -> None:
    undeclared = marked.filter(~pl.col("line").is_in(_declared_deletes(source, batch).implode()))
    if undeclared.is_empty():
        return
    line, column, value = undeclared.row(0)
    marker, declared = marker_of(column), delete_marker(source)
    assert marker
    record = batch.record(batch.lines.to_list().index(line))
    is_envelope = marker.is_in_envelope or (column == "op" and "source" in record and "before" in record)
    shown = "_ab_cdc_deleted_at" if marker is AIRBYTE_JSON else quoted(value)
    cause = f"{shown} is how {'Debezium' if is_envelope else marker.tool} marks a deleted row"
    if isinstance(source.changes, Debezium):
        advice = "Add the column to the model, and leave such rows out where the table is read."
        raise FileError(f"{cause}, but the event is no delete. {advice}", line, column)
    if declared:
        cause += f", but {quoted(declared.column)}, which is declared for that, does not mark it"
    advice = _advice(source, marker, column, value.strip(), is_envelope)
    raise FileError(f"{cause}, so it would load as a live one. {advice}", line, column)


def _advice(source: Source, marker: Marker, column: str, value: str, is_envelope: bool) -> str:
    deleted = json.dumps({column: value} if marker.code else column)
    first = "Set"
    if marker is AIRBYTE_JSON:
        first, deleted = "Have Airbyte flatten the records at the root level, and set", '"_ab_cdc_deleted_at"'
    if isinstance(source, Feed):
        if is_envelope:
            first, deleted = "Have Debezium flatten the events, and set", '"__deleted"'
        return f"{first} gmv.feeds.{source.table_name}.deleted to {deleted} in platform.yaml."
    if is_envelope:
        return "Set changes=Debezium() on the source, with a grain and the table's columns as the model's fields."
    return (
        f"{first} changes=Changes(order_by=..., deleted={deleted}) on the source, with a grain. "
        "To keep such rows, add the column to the model."
    )


def _refuse_placeholders(batch: Batch) -> None:
    for name, cells in batch.cells.to_dict().items():
        at = cells.index_of(DEFAULT_PLACEHOLDER)
        if at is not None:
            raise FileError(
                "this is Debezium's placeholder for a large value that did not change. Send whole envelopes to a "
                "source with changes=Debezium(), or give the table REPLICA IDENTITY FULL.",
                batch.lines[at],
                batch.headers.get(name, name),
            )
