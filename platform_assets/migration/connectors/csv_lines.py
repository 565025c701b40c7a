"""Parses the CSV lines in which PostgreSQL and MySQL send their rows."""

import io
from collections.abc import Iterable, Iterator, Sequence

import polars as pl
import pyarrow as pa
import pyarrow.csv

from platform_assets.migration.connectors.connector import BATCH_BYTES


def csv_batches(lines: Iterable[bytes | bytearray | memoryview], width: int) -> Iterator[Sequence[pl.Series]]:
    """Parses whole CSV lines, in which only NULL is empty and unquoted. That is many times quicker than a driver's rows.

    Each line starts with one more field, which is dropped. It keeps a row of one NULL from being a blank line.
    """
    names = [str(at) for at in range(width + 1)]
    convert = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.large_string()),
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
        include_columns=names[1:],
    )

    def parsed(block: bytearray) -> list[pl.Series]:
        read = pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False)
        parse = pyarrow.csv.ParseOptions(newlines_in_values=True)
        return pl.DataFrame(pyarrow.csv.read_csv(io.BytesIO(block), read, parse, convert)).get_columns()

    block = bytearray()
    for line in lines:
        block += line
        if len(block) > BATCH_BYTES:
            yield parsed(block)
            block = bytearray()
    if block:
        yield parsed(block)
