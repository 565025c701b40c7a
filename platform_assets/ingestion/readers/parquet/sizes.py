"""How many rows of a Parquet file to read at once. Its encodings can make a few bytes decode to gigabytes."""

import io
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from platform_assets.core import limits
from platform_assets.ingestion.readers.sizes import refuse_decompression_bomb, too_wide
from platform_assets.ingestion.readers.text import BLOCK

ROWS_PER_BATCH = 65_536
CELLS_PER_BATCH = 2_000_000
_ROWS_SAMPLED = 256
_MOST_DECODED = 64 * limits.MB  # What a batch may hold if every row has each dictionary's longest value.


def rows_per_batch(stream: BinaryIO, metadata: pq.FileMetaData) -> int:
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    sizes = list(map(_size, groups))
    refuse_decompression_bomb(stream.seek(0, io.SEEK_END), max(sum(sizes), metadata.num_rows))
    rows = min(ROWS_PER_BATCH, CELLS_PER_BATCH // metadata.num_columns)
    for number, (group, size) in enumerate(zip(groups, sizes, strict=True)):
        if size > limits.ROW_SIZE * max(group.num_rows, 1):
            raise too_wide()
        if group.num_rows:
            rows = min(rows, BLOCK * group.num_rows // max(size, 1))
            rows = min(rows, _MOST_DECODED // max(_longest_row(stream, metadata, number, rows), 1))
    return max(1, rows)


def _chunks(group: pq.RowGroupMetaData) -> list[pq.ColumnChunkMetaData]:
    return [group.column(at) for at in range(group.num_columns)]


def _size(group: pq.RowGroupMetaData) -> int:
    """A list of equal values takes no room in the file, and 8 bytes a value once read."""
    return int(group.total_byte_size + 8 * sum(max(0, each.num_values - group.num_rows) for each in _chunks(group)))


def _longest_row(stream: BinaryIO, metadata: pq.FileMetaData, number: int, rows: int) -> int:
    """A dictionary stores a text once, however many rows have it. Reading one value brings the whole dictionary."""
    group = metadata.row_group(number)
    per_row = {
        each.path_in_schema: -(-each.num_values // group.num_rows)
        for each in _chunks(group)
        if each.physical_type == "BYTE_ARRAY"
        and each.has_dictionary_page
        and each.total_uncompressed_size * each.num_values > _MOST_DECODED
    }
    if not per_row:
        return 0
    file = pq.ParquetFile(stream, metadata=metadata, read_dictionary=[*per_row], buffer_size=2**16, pre_buffer=False)
    longest = {}
    for name in per_row:
        batches = file.iter_batches(max(1, min(rows, _ROWS_SAMPLED)), [number], [name], use_threads=False)
        longest[name] = next(filter(None, (sum(map(_longest, each.columns)) for each in batches)), 0)
    row = sum(longest[name] * count for name, count in per_row.items())
    if max(longest.values()) > limits.ROW_SIZE or row > limits.FREELY_UNPACKED:
        raise too_wide()
    return row


def _longest(values: pa.Array) -> int:
    if pa.types.is_struct(values.type):
        return sum(map(_longest, values.flatten()))
    if pa.types.is_nested(values.type):
        return _longest(values.values)
    if pa.types.is_dictionary(values.type):
        return int(pc.max(pc.binary_length(values.dictionary)).as_py() or 0)
    return 0
