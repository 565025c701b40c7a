"""JSON and JSON Lines: picks each field out of a record, however deeply it is nested."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from platform_assets.core import limits
from platform_assets.core.wording import counted, listed, quoted
from platform_assets.ingestion.cdc.envelopes import has_envelope_keys, is_envelope, payload_of
from platform_assets.ingestion.cdc.markers import is_flattened_debezium, marked_records, marker_of
from platform_assets.ingestion.readers.batch import Batch, FileLayout
from platform_assets.ingestion.readers.json.cells import (
    CELLS_PER_BATCH,
    cell_text,
    nested_value,
    record_cells,
    two_keys,
)
from platform_assets.ingestion.readers.json.file import JSONFile
from platform_assets.ingestion.readers.json.records import NoSuchArray, Record
from platform_assets.ingestion.readers.layout.header import Matcher, missing_columns, refuse_misspelling
from platform_assets.ingestion.readers.text import BLOCK
from platform_assets.ingestion.rejections.errors import RowError
from platform_assets.ingestion.sources.source import JSONSource
from platform_assets.ingestion.sources.source_columns import delete_marker, fields


class FileReader:
    likely_point = True  # JSON's own numbers have one.

    def __init__(self, source: JSONSource, path: Path) -> None:
        self._source, self._path = source, path
        self._fields = {field.name: field for field in fields(source)}
        self._field_of = lru_cache(limits.COLUMNS)(Matcher(fields(source)).field)
        self._indexed = any("." in name for field in fields(source) for name in field.headers)
        self._headers: dict[str, str] = {}
        self._surplus: dict[str, None] = {}
        self._file = JSONFile(path, source.array_path, self._is_record)
        marker = delete_marker(source)
        self._has_tombstones = marker is not None and is_flattened_debezium(marker.column)
        self.notes: list[str] = []

    @property
    def unit(self) -> str:
        return self._file.unit

    def batches(self) -> Generator[Batch]:
        pending, any_read, size, tombstones = [], False, 0, 0
        for record in self._file.records():
            if self._has_tombstones and payload_of(record[1]) is None:
                tombstones += 1
                continue
            pending.append(record)
            size += record[3]
            if len(pending) * len(self._fields) >= CELLS_PER_BATCH or size > BLOCK:
                yield self._batch(pending)
                pending, any_read, size = [], True, 0
        if pending:
            yield self._batch(pending)
        absent = [field for name, field in self._fields.items() if name not in self._headers]
        missing = [field for field in absent if field.required or not self._headers]
        if missing and (pending or any_read):
            alternative = (
                "set changes=Debezium() on the source" if has_envelope_keys(self._surplus) else "check array_path"
            )
            raise missing_columns(missing, [*self._headers.values(), *self._surplus], None, alternative)
        refuse_misspelling(absent, list(self._surplus), None)
        self.notes = []
        if surplus := listed([quoted(key, 40) for key in self._surplus]):
            self.notes.append(f"Keys that the model does not have were left out: {surplus}.")
        if tombstones:
            self.notes.append(f"Left out {counted(tombstones, 'tombstone')}.")

    def layout(self) -> FileLayout:
        def leaves(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
            for key, value in record.items():
                if len(prefix) + len(key) <= limits.NAME_LENGTH:
                    yield from leaves(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

        holds_lists: dict[str, bool] = {}
        try:
            with closing(self._file.records()) as records:
                for name, value in (leaf for _, each, *_ in records if isinstance(each, dict) for leaf in leaves(each)):
                    holds_lists[name] = holds_lists.get(name, False) or isinstance(value, list)
                    if len(holds_lists) > limits.COLUMNS:
                        break
        except NoSuchArray as error:
            if self._source.array_path != "item":
                raise
            for path in error.arrays:
                found = FileReader(self._source.model_copy(update={"array_path": path}), self._path).layout()
                if found.names:
                    return FileLayout(found.names, found.lists, {"array_path": path})
            raise
        parents = {name.rpartition(".")[0] for name in holds_lists}  # Null in some records, an object in others.
        return FileLayout(
            [name for name in holds_lists if name not in parents], {n for n, held in holds_lists.items() if held}
        )

    def _is_record(self, record: dict[str, Any]) -> bool:
        if is_envelope(record) or "_airbyte_data" in record:
            return True
        return not any(isinstance(value, list | dict) for value in record.values()) or any(map(self._field_of, record))

    def _pick(
        self, value: dict[str, Any] | list[Any], prefix: str, found: dict[str, Any], markers: dict[str, Any]
    ) -> RowError | None:
        row_error = None
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            name = f"{prefix}{key}"
            if len(name) <= limits.NAME_LENGTH:
                field, nested = self._field_of(name), isinstance(inner, dict | list)
            else:  # It would be copied into the name of every value under it.
                name, field, nested = name[: limits.NAME_LENGTH], None, False
            if field is None and nested and (self._indexed or isinstance(inner, dict)):
                row_error = self._pick(inner, f"{name}.", found, markers) or row_error
            elif field is None:
                if len(self._surplus) < 100 and inner is not None:
                    self._surplus[name] = None
                if marker_of(name):
                    markers[name] = cell_text(inner)
            else:
                if field in found:
                    row_error = two_keys(name, field)
                elif nested and self._fields[field].column.kind != "json":
                    row_error = nested_value(name, inner)
                found[field] = inner
                self._headers.setdefault(field, name)
        return row_error

    def _batch(self, records: list[Record]) -> Batch:
        picked, damage = [], {}
        markers: list[dict[str, str | None]] = [{} for _ in records]
        for at, (_, record, row_error, _) in enumerate(records):
            found: dict[str, Any] = {}
            if isinstance(record, dict):
                row_error = self._pick(record, "", found, markers[at]) or row_error
            elif not row_error:
                row_error = RowError(
                    None, cell_text(record), "not_an_object", "this is not an object. Check array_path"
                )
            if row_error:
                damage[at] = row_error
            picked.append(found)
        cells, typed = {}, {}
        for name, field in self._fields.items():
            values = [found.get(name, field.default) for found in picked]
            cells[name] = pl.Series(list(map(cell_text, values)), dtype=pl.String)
            typed[name] = pl.Series([type(value) is not str for value in values])
        headers = {name: self._headers.get(name, field.headers[0]) for name, field in self._fields.items()}
        lines = pl.Series([position for position, *_ in records])
        return Batch(
            pl.DataFrame(cells),
            lines,
            headers,
            lambda at: record_cells(records[at][1]),
            damage,
            pl.DataFrame(typed),
            marked=marked_records(markers, lines),
            surplus=tuple(self._surplus),
            unseen=frozenset(self._fields.keys() - self._headers.keys()),
        )
