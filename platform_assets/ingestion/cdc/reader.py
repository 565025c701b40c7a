"""Reads a JSON file of Debezium's envelopes into batches of the model's cells."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from platform_assets.core import limits
from platform_assets.core.wording import counted, listed, quoted
from platform_assets.ingestion.cdc.debezium import Debezium
from platform_assets.ingestion.cdc.envelopes import Envelope, EnvelopeParser, payload_of
from platform_assets.ingestion.cdc.markers import marked_records
from platform_assets.ingestion.cdc.rows import Row, RowDecoder
from platform_assets.ingestion.cdc.schemaless import PLAIN_NUMBER
from platform_assets.ingestion.readers.batch import Batch, FileLayout
from platform_assets.ingestion.readers.json.cells import CELLS_PER_BATCH, cell_text, record_cells
from platform_assets.ingestion.readers.json.file import JSONFile
from platform_assets.ingestion.readers.layout.header import missing_columns, refuse_misspelling
from platform_assets.ingestion.readers.text import BLOCK
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.hidden_columns import DELETED, POSITION, UNCHANGED
from platform_assets.ingestion.sources.source import JSONSource, model_fields

_BAD_FORMER_KEY = "this update changes the grain from a value that the model does not accept. Correct either one."


class _Event(NamedTuple):
    line: int
    payload: Any
    row: Row


class DebeziumReader:
    likely_point = True

    def __init__(self, source: JSONSource, options: Debezium, path: Path) -> None:
        self._source, self._options, self._fields = source, options, model_fields(source)
        self._path, self._file = path, JSONFile(path, source.array_path, _is_message)
        self.notes: list[str] = []

    @property
    def unit(self) -> str:
        return self._file.unit

    def batches(self) -> Generator[Batch]:
        parser = EnvelopeParser(self._options.tables)
        decoder = RowDecoder(self._options, self._fields, self._source.grain)
        events: list[_Event] = []
        former_keys: list[_Event] = []
        size = key_changes = 0
        for line, message, error, length in self._file.records():
            if error and not isinstance(message, dict):
                events.append(_Event(line, message, Row(None, error=error)))
            elif envelope := parser.parse(message, line):
                row, former_key = decoder.rows(envelope, line)
                row.error = error or row.error
                events.append(_Event(line, payload_of(message), row))
                if former_key:
                    former_keys.append(_Event(line, payload_of(message), former_key))
                    key_changes += 1
            size += length
            if len(events) * len(self._fields) >= CELLS_PER_BATCH or size > BLOCK:
                yield from self._batches(events, former_keys, decoder, parser)
                events, former_keys, size = [], [], 0
        yield from self._batches(events, former_keys, decoder, parser)
        self._check_columns(decoder)
        self.notes = parser.notes
        if key_changes:
            self.notes.append(f"{counted(key_changes, 'update')} changed the grain, and also read as a delete.")
        if decoder.surplus:
            surplus = listed([quoted(column, 40) for column in decoder.surplus])
            self.notes.append(f"Columns that the model does not have were left out: {surplus}.")

    def layout(self) -> FileLayout:
        return FileLayout(envelope_columns(self._path, self._source.array_path))

    def _check_columns(self, decoder: RowDecoder) -> None:
        if decoder.has_seen_a_row:
            absent = [field for field in self._fields if field.name not in decoder.columns]
            missing = [field for field in absent if field.required]
            if missing:
                raise missing_columns(missing, [*decoder.columns.values(), *decoder.surplus], None)
            refuse_misspelling(absent, list(decoder.surplus), None)
        decoder.schemaless.refuse_undecided()

    def _batches(
        self, events: list[_Event], former_keys: list[_Event], decoder: RowDecoder, parser: EnvelopeParser
    ) -> Iterator[Batch]:
        if events:
            yield replace(self._batch(events, decoder, {}), origins=frozenset(parser.origins))
        # A batch has one row for each line, and so has the DLQ. So the deletes of former keys get a batch
        # of their own, and an invalid one rejects the file.
        if former_keys:
            errors = {event.line: FileError(_BAD_FORMER_KEY, event.line) for event in former_keys}
            yield self._batch(former_keys, decoder, errors)

    def _batch(self, events: Sequence[_Event], decoder: RowDecoder, suspect: dict[int, FileError]) -> Batch:
        rows = [event.row for event in events]
        cells: dict[str, list[str | None]] = {}
        typed = {}
        for field in self._fields:
            values = [row.values.get(field.name, field.default) for row in rows]
            cells[field.name] = list(map(_text, values))
            typed[field.name] = [type(value) is not str or bool(PLAIN_NUMBER.fullmatch(value)) for value in values]
        cells[DELETED] = ["true" if row.is_delete else "false" for row in rows]
        cells[POSITION] = [row.position for row in rows]
        cells[UNCHANGED] = [",".join(row.unchanged) or None for row in rows]
        lines = pl.Series([event.line for event in events])
        return Batch(
            pl.DataFrame(cells, dict.fromkeys(cells, pl.String)),
            lines,
            {field.name: decoder.columns.get(field.name, field.headers[0]) for field in self._fields},
            lambda at: record_cells(events[at].payload),
            damage={at: row.error for at, row in enumerate(rows) if row.error},
            typed=pl.DataFrame(typed),
            suspect=suspect,
            unseen=frozenset(field.name for field in self._fields if field.name not in decoder.columns),
            surplus=tuple(decoder.surplus),
            marked=marked_records([row.markers for row in rows], lines),
        )


def envelopes_in(path: Path, array_path: str) -> Iterator[Envelope]:
    parser = EnvelopeParser()
    for line, message, error, _ in JSONFile(path, array_path, _is_message).records():
        if error:
            continue
        if envelope := parser.parse(message, line):
            yield envelope


def envelope_columns(path: Path, array_path: str) -> list[str]:
    columns: dict[str, None] = {}
    for envelope in envelopes_in(path, array_path):
        columns |= dict.fromkeys(envelope.after or envelope.before)
        if len(columns) > limits.COLUMNS:
            break
    return list(columns)


def _is_message(first: dict[str, Any]) -> bool:
    """Whether a file of one object is one message, and not a wrapper around an array of them."""
    return bool(first.keys() & {"op", "payload", "ts_ms", "ddl"})


def _text(value: Any) -> str | None:
    # Java writes a double of ten million as 1.0E7. Past 2^53 its digits are not all real.
    if type(value) is Decimal and value.is_finite() and abs(value.adjusted()) < 40 and value.copy_abs() <= 2**53:
        return f"{value:f}"
    return cell_text(value)
