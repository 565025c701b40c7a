"""The extract of a pull: the origin's rows as text, in an Arrow stream on disk.

Validation may read rows twice, and an origin should not hold its snapshot open while it does.
"""

from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl
import pyarrow as pa

from platform_assets.ingestion.readers.batch import Batch, FileLayout
from platform_assets.ingestion.readers.layout.header import Header, Matcher
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.hidden_columns import DELETED, POSITION, UNCHANGED
from platform_assets.ingestion.sources.source_columns import supplied_fields

# Every pulled event has the same position, so the later load wins.
PULLED_POSITION = "0"
EXTRACT = "extract.arrow"

_BATCH_BYTES, _BATCH_ROWS = 2**22, 65_536
_TYPED = b"typed"


def write_extract(path: Path, is_typed: Mapping[str, bool], batches: Iterable[Sequence[pl.Series]]) -> None:
    """`is_typed` says for each column whether the origin stores it as something other than text."""
    schema = pa.schema(
        pa.field(name, pa.large_string(), metadata={_TYPED: b"1"} if typed else None)
        for name, typed in is_typed.items()
    )
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, schema) as writer:
        for columns in batches:
            writer.write_table(pa.table([each.to_arrow().cast(pa.large_string()) for each in columns], schema=schema))


class FileReader:
    unit = "row"
    likely_point = True

    def __init__(self, source: DatabaseSource, path: Path) -> None:
        self._source, self._path = source, path
        self.notes: list[str] = []

    def batches(self) -> Generator[Batch]:
        if self._path.name != EXTRACT:
            raise FileError(f"{self._source.table_name} is a copy of a database, and takes no file. Use `pull`.")
        with pa.OSFile(str(self._path)) as file, pa.ipc.open_stream(file) as stream:
            header = Matcher(supplied_fields(self._source)).header(stream.schema.names, None)
            self.notes, done = header.notes, 0
            for rows in _regrouped(stream):
                lines = pl.int_range(done + 1, done + len(rows) + 1, eager=True)
                done += len(rows)
                yield _batch(rows, header, lines)

    def layout(self) -> FileLayout:
        with pa.OSFile(str(self._path)) as file, pa.ipc.open_stream(file) as stream:
            return FileLayout(stream.schema.names)


def _regrouped(batches: Iterable[pa.RecordBatch]) -> Generator[pa.Table]:
    """A driver's batches are too small to validate quickly."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        if len(batch):
            held.append(batch)
        if sum(each.nbytes for each in held) >= _BATCH_BYTES or sum(map(len, held)) >= _BATCH_ROWS:
            yield pa.Table.from_batches(held).combine_chunks()
            held = []
    if held:
        yield pa.Table.from_batches(held).combine_chunks()


def _batch(rows: pa.Table, header: Header, lines: pl.Series) -> Batch:
    columns = [pl.Series(values, dtype=pl.String) for values in rows.columns]
    cells = pl.DataFrame({field: columns[at] for field, at in header.positions.items()})
    event = {DELETED: None, POSITION: PULLED_POSITION, UNCHANGED: None}
    cells = cells.with_columns(pl.lit(value, pl.String).alias(name) for name, value in event.items())
    typed = {
        field: pl.repeat(_TYPED in (rows.schema.field(at).metadata or {}), len(lines), eager=True)
        for field, at in header.positions.items()
    }

    def record(at: int) -> dict[str, str | None]:
        return {name: values[at] for name, values in zip(rows.column_names, columns, strict=True)}

    return Batch(cells, lines, header.names_by_field, record, typed=pl.DataFrame(typed))
