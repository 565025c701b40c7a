"""Cuts a stream of rows into batches that are bounded in rows and in bytes, wherever in a table the wide rows come."""

from collections.abc import Iterable, Iterator, Sequence
from operator import length_hint
from typing import Any, TypeVar

import pyarrow as pa

from platform_assets.migration.connectors.connector import BATCH_BYTES, BATCH_ROWS
from platform_assets.migration.snapshot.canonical import ColumnReading

Row = TypeVar("Row", bound=Sequence[Any])


def row_batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Takes one row at a time, since no row says how wide the next is. Only text and bytes count towards the size."""
    batch: list[Row] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += sum(map(length_hint, row))
        if size >= BATCH_BYTES or len(batch) >= BATCH_ROWS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def rows_at_once(readings: Sequence[ColumnReading]) -> int:
    """How many rows to ask for, from a reader that cannot say beforehand how wide they are."""
    kinds = {each.column.kind for each in readings}
    if "binary" in kinds:
        return 32
    return 256 if kinds & {"text", "json"} else BATCH_ROWS


def arrow_batches(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Joins small record batches, and splits large ones."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for piece in pieces:
        held.append(piece)
        rows, size = rows + piece.num_rows, size + piece.get_total_buffer_size()
        if size >= BATCH_BYTES or rows >= BATCH_ROWS:
            yield from _split(pa.concat_batches(held) if len(held) > 1 else piece)
            held, rows, size = [], 0, 0
    if rows:
        yield pa.concat_batches(held)


def _split(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    if batch.num_rows <= 1 or batch.nbytes <= 2 * BATCH_BYTES:
        yield batch
    else:
        yield from _split(batch.slice(0, batch.num_rows // 2))
        yield from _split(batch.slice(batch.num_rows // 2))
