"""How many rows of a Parquet file to read at once. Its encodings can make a few bytes stand for gigabytes."""

import io
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from platform_assets.core import limits
from platform_assets.ingestion.readers.sizes import refuse_swelling, too_wide
from platform_assets.ingestion.readers.text import BLOCK

ROWS_PER_BATCH = 65_536
CELLS_PER_BATCH = 2_000_000
_MOST_DECODED = 64 * limits.MB  # What a batch may hold if every row has each dictionary's longest value.


def rows_per_batch(stream: BinaryIO, facts: pq.FileMetaData) -> int:
    groups = [facts.row_group(number) for number in range(facts.num_row_groups)]
    sizes = list(map(_size, groups))
    refuse_swelling(stream.seek(0, io.SEEK_END), max(sum(sizes), facts.num_rows))
    rows = min(ROWS_PER_BATCH, CELLS_PER_BATCH // facts.num_columns)
    for number, (group, size) in enumerate(zip(groups, sizes, strict=True)):
        if size > limits.ROW_SIZE * max(group.num_rows, 1):
            raise too_wide()
        if group.num_rows:
            rows = min(rows, BLOCK * group.num_rows // max(size, 1))
            if (longest := _longest_row(stream, facts, number)) > limits.ROW_SIZE:
                raise too_wide()
            rows = min(rows, _MOST_DECODED // max(longest, 1))
    return max(1, rows)


def _chunks(group: pq.RowGroupMetaData) -> list[pq.ColumnChunkMetaData]:
    return [group.column(at) for at in range(group.num_columns)]


def _size(group: pq.RowGroupMetaData) -> int:
    """A list of equal values takes no room in the file, and 8 bytes a value once read."""
    return int(group.total_byte_size + 8 * sum(max(0, each.num_values - group.num_rows) for each in _chunks(group)))


def _longest_row(stream: BinaryIO, facts: pq.FileMetaData, number: int) -> int:
    """A dictionary stores a text once, however many rows have it. Reading one row brings the whole dictionary."""
    group = facts.row_group(number)
    names = [
        each.path_in_schema
        for each in _chunks(group)
        if each.physical_type == "BYTE_ARRAY"
        and each.has_dictionary_page
        and each.num_values == group.num_rows
        and each.total_uncompressed_size * group.num_rows > _MOST_DECODED
    ]
    if not names:
        return 0
    file = pq.ParquetFile(stream, metadata=facts, read_dictionary=names, buffer_size=2**16, pre_buffer=False)
    return sum(_longest(values) for row in _first(file, number, names) for values in row.columns)


def _first(file: pq.ParquetFile, number: int, names: list[str]) -> list[pa.RecordBatch]:
    row = next(file.iter_batches(1, [number], names, use_threads=False), None)
    return [] if row is None else [row]


def _longest(values: pa.Array) -> int:
    if pa.types.is_struct(values.type):
        return sum(map(_longest, values.flatten()))
    if pa.types.is_dictionary(values.type):
        return int(pc.max(pc.binary_length(values.dictionary)).as_py() or 0)
    return 0
