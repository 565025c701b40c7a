"""Parquet. Its values become text like any other's, so that one set of rules validates them."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import BinaryIO

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from platform_assets.core import limits
from platform_assets.ingestion.cdc.markers import marked_rows
from platform_assets.ingestion.readers.batch import Batch, FileLayout
from platform_assets.ingestion.readers.layout.header import Header, Matcher
from platform_assets.ingestion.readers.opening import seekable
from platform_assets.ingestion.readers.parquet.sizes import rows_per_batch
from platform_assets.ingestion.readers.sizes import too_deep, too_many_columns
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.source import ParquetSource
from platform_assets.ingestion.sources.source_columns import fields
from platform_assets.ingestion.validation.storable import json_text
from platform_assets.storage.int96 import exact_batches, int96_columns

_open = partial(pq.ParquetFile, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True)


class FileReader:
    unit = "record"
    likely_point = True

    def __init__(self, source: ParquetSource, path: Path) -> None:
        self._source, self._path = source, path
        self.notes: list[str] = []

    def batches(self) -> Generator[Batch]:
        matcher = Matcher(fields(self._source))
        with self._file() as (file, stream):
            header = matcher.header([name for name, _ in _flat(file.schema_arrow.empty_table(), matcher.field)], None)
            self.notes, done = header.notes, 0
            optional = {field.name for field in fields(self._source) if field.accepts_null}
            int96 = int96_columns(file)
            for stored in exact_batches(file, partial(_open, stream), rows_per_batch(stream, file.metadata)):
                columns = [values for _, values in _flat(pa.table(stored), matcher.field)]
                lines = pl.int_range(done + 1, done + len(stored) + 1, eager=True)
                done += len(stored)
                yield _batch(columns, header, lines, optional, int96)

    def layout(self) -> FileLayout:
        with self._file() as (file, _):
            columns = list(_flat(file.schema_arrow.empty_table(), lambda name: None))
        return FileLayout(
            [name for name, _ in columns], {name for name, values in columns if pa.types.is_nested(values.type)}
        )

    @contextmanager
    def _file(self) -> Iterator[tuple[pq.ParquetFile, BinaryIO]]:
        with seekable(self._path, limits.PARQUET_SIZE) as stream:
            try:
                file = _open(stream)
                if file.metadata.num_columns > limits.COLUMNS:
                    raise too_many_columns()
                yield file, stream
            except (pa.ArrowException, OSError, UnicodeError) as error:
                if isinstance(error, MemoryError) or getattr(error, "errno", None):
                    raise
                if "too deeply nested" in str(error):  # Arrow has the same limit.
                    raise too_deep() from None
                cause = str(error).strip().rstrip(".")
                raise FileError(
                    f"this cannot be read as Parquet ({cause}). It may be cut off: send it again."
                ) from None


def _flat(table: pa.Table, is_field: Callable[[str], str | None]) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """A struct's members become columns named `parent.child`, unless a field takes the struct whole."""
    for name, values in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_struct(values.type) and not is_field(name):
            yield from _flat(pa.table({name: values}).flatten(), is_field)
        else:
            yield name, values


def _text(values: pa.ChunkedArray) -> tuple[pl.Series, bool]:
    """The values as text, and whether they are stored as something other than text."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _text(values.cast(kind.value_type))
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        plain = values.to_pylist(maps_as_pydicts="strict")
        whole = json_text if pa.types.is_nested(kind) else str
        return pl.Series([None if each is None else whole(each) for each in plain], dtype=pl.String), True
    if pa.types.is_floating(kind):
        text = pl.Series(values.cast(pa.large_string()))
        # Written out, for a phone number that pandas made a float. Past 2^53 the digits are not all real.
        scientific = text.filter(text.str.contains("e+", literal=True)).unique()
        plain = {each: f"{Decimal(each):f}" for each in scientific if abs(Decimal(each)) <= 2**53}
        return text.replace(plain), True
    if pa.types.is_duration(kind):
        return pl.Series(values).dt.to_string("iso"), True
    if pa.types.is_timestamp(kind) and kind.tz:
        return _zoned_text(values), True
    is_text = "string" in str(kind) or "binary" in str(kind)
    return pl.Series(values.cast(pa.large_string()), dtype=pl.String), not is_text


def _zoned_text(values: pa.ChunkedArray) -> pl.Series:
    """Arrow writes the local time to the second but its offset to the minute, which would shift an old time."""
    text, local = pl.Series(values.cast(pa.large_string()), dtype=pl.String), pc.local_timestamp(values)
    offsets = pl.Series(pc.seconds_between(values.cast(local.type), local))
    is_odd = (offsets % 60 != 0).fill_null(False)
    if not is_odd.any():
        return text
    written = {
        each: f"{'-' if each < 0 else '+'}{abs(each) // 3600:02}{abs(each) // 60 % 60:02}{abs(each) % 60:02}"
        for each in offsets.drop_nulls().unique()
    }
    exact = pl.Series(local.cast(pa.large_string())) + offsets.replace_strict(written, return_dtype=pl.String)
    return exact.zip_with(is_odd, text)


def _batch(
    columns: list[pa.ChunkedArray], header: Header, lines: pl.Series, optional: set[str], int96: set[str]
) -> Batch:
    texts = {field: _text(columns[position]) for field, position in header.positions.items()}
    fields_at = {position: field for field, position in header.positions.items()}

    def record(at: int) -> dict[str, str | None]:
        def shown(position: int) -> str | None:
            if position in fields_at:
                text: str | None = texts[fields_at[position]][0][at]
                return text
            return str(columns[position][at]) if columns[position][at].is_valid else None

        return {name: shown(position) for position, name in enumerate(header.names)}

    cells = pl.DataFrame({field: text for field, (text, _) in texts.items()})
    typed = {}
    for field, position in header.positions.items():
        is_typed = texts[field][1] or header.names[position] in int96
        typed[field] = pl.repeat(is_typed, len(lines), eager=True)
        if field in optional and pa.types.is_floating(columns[position].type):  # NaN is how pandas writes no value.
            cells = cells.with_columns(pl.col(field).replace(["nan", "-nan"], None))
    marked = marked_rows({name: _text(columns[at])[0] for name, at in header.markers.items()}, lines)
    return Batch(cells, lines, header.names_by_field, record, typed=pl.DataFrame(typed), marked=marked)
