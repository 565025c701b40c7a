"""Validates a file's rows as bronze stores them: the model's fields, and the hidden columns of the write mode."""

from dataclasses import replace

import polars as pl

from platform_assets.core.wording import quoted
from platform_assets.ingestion.dlq import exports
from platform_assets.ingestion.load.modes import row_rules_of
from platform_assets.ingestion.readers.batch import Batch, Reader
from platform_assets.ingestion.readers.layout.header import missing_columns
from platform_assets.ingestion.rejections.errors import RowError
from platform_assets.ingestion.sources.changes import field_for
from platform_assets.ingestion.sources.hidden_columns import (
    DELETED,
    HIDDEN,
    LINE,
    ORIGIN_LINE,
    ORIGIN_LOAD,
    POSITION,
    UNCHANGED,
)
from platform_assets.ingestion.sources.source import Feed, Source, model_fields
from platform_assets.ingestion.sources.source_columns import delete_marker, fields, order_columns, row_identity
from platform_assets.ingestion.validation import delete_markers
from platform_assets.ingestion.validation.bad_rows import BadRow
from platform_assets.ingestion.validation.exemptions import Exemptions
from platform_assets.ingestion.validation.null_values import with_nulls
from platform_assets.ingestion.validation.rows import RowValidator, schema_of
from platform_assets.ingestion.validation.storable import dtype_of

_NO_ORDER = "this event has no order, so it cannot be ranked among its row's others. Fill the cell in"


class BronzeValidator:
    def __init__(self, source: Source, reader: Reader, corrected: bool) -> None:
        self._source, self._fields, self._marker = source, model_fields(source), delete_marker(source)
        self._rows = RowValidator(source, reader, corrected=corrected)
        self.hidden = row_rules_of(source).hidden
        self.schema = pl.Schema({**schema_of(source), **{name: dtype_of(HIDDEN[name]) for name in self.hidden}})
        self._absent: set[str] = set()  # What the file has had no column for, so far.
        self._live_record: list[str] | None = None  # The columns of its first row that is no delete.

    def split(self, batch: Batch) -> tuple[pl.DataFrame, list[BadRow]]:
        batch = with_nulls(batch, self._source.null_values)
        if not self.hidden:
            return self._rows.split(batch)
        if ORIGIN_LOAD in self.hidden:
            hidden, (valid, bad) = _origins(batch), self._rows.split(batch)
        else:
            hidden, valid, bad = self._split_events(batch)
        return valid.hstack(hidden.filter(batch.lines.is_in(valid[LINE].implode())).select(self.hidden)), bad

    def finish(self) -> list[str]:
        """Returns notes on the whole file, or rejects it for a missing column.

        The reader allows a file to lack columns that a delete does not need. Any other row needs them.
        """
        missing = [field for field in self._fields if field.required and field.name in self._absent]
        if missing and self._live_record is not None:
            raise missing_columns(missing, self._live_record, None)
        if self._marker and self._marker_field in self._absent:
            return [f"The file has no column {quoted(self._marker.column)}, so none of its rows is a delete."]
        return []

    @property
    def _marker_field(self) -> str:
        assert self._marker
        field = field_for(self._marker.column, self._fields)
        return field.name if field else self._marker.column

    def _split_events(self, batch: Batch) -> tuple[pl.DataFrame, pl.DataFrame, list[BadRow]]:
        deletes, errors = self._deletes(batch)
        self._track_columns(batch, deletes, errors)
        errors = self._unordered(batch, deletes) | errors
        hidden = pl.DataFrame({DELETED: deletes, **{name: _cells(batch, name) for name in (POSITION, UNCHANGED)}})
        unchanged = hidden[UNCHANGED].str.split(",")
        needed, exempt = row_identity(self._source).key, {}
        for name in (field.name for field in self._fields if field.name not in needed):
            exempt[name] = deletes
            if isinstance(self._source, Feed) and name == self._source.sequence_field:
                exempt[name] = deletes & _cells(batch, name).is_null()
            is_unchanged = unchanged.list.contains(name).fill_null(False)
            if is_unchanged.any():
                exempt[name] = exempt[name] | is_unchanged
                emptied = _cells(batch, name).set(is_unchanged, None)
                batch = replace(batch, cells=batch.cells.with_columns(emptied.alias(name)))
        return hidden, *self._rows.split(batch, Exemptions(exempt, deletes, errors))

    def _deletes(self, batch: Batch) -> tuple[pl.Series, dict[int, RowError]]:
        """Which rows are deletes, and the rows whose marker cannot be read."""
        if self._marker is None:
            return pl.repeat(False, len(batch.lines), eager=True), {}
        name = self._marker_field
        cells = _cells(batch, name)
        deletes = delete_markers.read_marker(self._marker, cells, self._source.date_format)
        header, advice = batch.headers.get(name, name), delete_markers.advice(self._marker)
        errors = {at: RowError(header, cells[at], "delete_marker", advice) for at in deletes.is_null().arg_true()}
        return deletes.fill_null(False), errors

    def _track_columns(self, batch: Batch, deletes: pl.Series, errors: dict[int, RowError]) -> None:
        lacked = {field.name for field in fields(self._source)} - set(batch.cells.columns)
        self._absent = lacked | batch.unseen
        if self._live_record is None:
            live = (at for at in (~deletes).arg_true() if at not in errors and at not in batch.damage)
            self._live_record = next((list(batch.record(at)) for at in live), None)
        if lacked:  # The header already shows the error, so the rest of the file need not be read.
            self.finish()

    def _unordered(self, batch: Batch, deletes: pl.Series) -> dict[int, RowError]:
        """Finds the events that lack an order and need one.

        A live row with no order ranks first, as a snapshot's does, but a delete that ranked first would delete nothing.
        """
        order = order_columns(self._source)
        if not order:
            return {}
        is_empty = pl.DataFrame({name: _cells(batch, name).str.strip_chars().fill_null("") == "" for name in order})
        unordered = is_empty.select(pl.all_horizontal(pl.all())).to_series()
        if POSITION not in order:
            unordered = unordered & deletes
        error = RowError(batch.headers.get(order[0], order[0]), None, "missing", _NO_ORDER)
        return dict.fromkeys(unordered.arg_true(), error)


def _cells(batch: Batch, name: str) -> pl.Series:
    if name in batch.cells.columns:
        return batch.cells[name].cast(pl.String)
    return pl.repeat(None, len(batch.lines), dtype=pl.String, eager=True)


def _origins(batch: Batch) -> pl.DataFrame:
    schema = dict.fromkeys((ORIGIN_LOAD, ORIGIN_LINE), pl.Int64)
    if not exports.is_export(batch):
        return pl.DataFrame(schema=schema).clear(len(batch.lines))
    ids = [exports.parse_id(batch.record(at).get(exports.ID)) or (None, None) for at in range(len(batch.lines))]
    return pl.DataFrame(ids, schema, orient="row")
