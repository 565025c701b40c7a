"""Writes a file's valid rows and bad rows to the Parquet files that `Staged` names."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.ingestion.dlq.records import BAD_SCHEMA, dlq_rows, keys_of
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.ingestion.validation.bad_rows import BadRow
from platform_assets.ingestion.validation.bronze_rows import BronzeValidator
from platform_assets.storage.parquet import BRONZE_FORMAT, PLAIN_BRONZE_FORMAT, versioned


class ScratchWriter:
    """The files are complete once `stack` is closed."""

    def __init__(
        self, stack: ExitStack, source: Source, staged: Staged, validator: BronzeValidator, file: str, sha256: str
    ) -> None:
        self._stack, self._source, self._staged = stack, source, staged
        version = BRONZE_FORMAT if validator.hidden else PLAIN_BRONZE_FORMAT
        schema = versioned(_arrow(validator.schema), version, file=file, sha256=sha256)
        # Min/max statistics on ids and dates let a reader skip row groups. On text they are slow and of little use.
        indexed = [name for name, dtype in validator.schema.items() if dtype != pl.String or name in validator.hidden]
        rows = stack.enter_context(
            pq.ParquetWriter(staged.rows, schema, use_dictionary=False, write_statistics=indexed)
        )
        # Most files have no bad row, so the two files of bad rows are opened on first use.
        self._writers: dict[Path, pq.ParquetWriter] = {}
        if mode_of(source).is_whole_table:  # Its deletion always reads the keys of the bad rows.
            self._writer(staged.bad_keys, keys_of(source, []).schema)
        staged.may_hold_nul = False

        def write_valid(valid: pl.DataFrame) -> None:
            table = valid.to_arrow().cast(schema)
            staged.may_hold_nul |= _may_hold_nul(table)
            rows.write_table(table)

        self.write_valid: Callable[[pl.DataFrame], None] = write_valid

    def write_bad(self, bad: Sequence[BadRow], identified: Sequence[BadRow]) -> None:
        """`identified` are those of the bad rows whose grain is reliably known."""
        self._writer(self._staged.bad, BAD_SCHEMA).write_table(dlq_rows(self._source, bad).to_arrow())
        keys = keys_of(self._source, identified)
        self._writer(self._staged.bad_keys, keys.schema).write_table(keys.to_arrow())

    def _writer(self, path: Path, schema: pl.Schema) -> pq.ParquetWriter:
        if path not in self._writers:
            self._writers[path] = self._stack.enter_context(pq.ParquetWriter(path, _arrow(schema)))
        return self._writers[path]


def _may_hold_nul(table: pa.Table) -> bool:
    """Arrow has a column's text in one buffer, so this costs far less than reading the file again to look."""
    chunks = (chunk for column in table.columns if column.type == pa.large_string() for chunk in column.chunks)
    return any(b"\0" in text.to_pybytes() for chunk in chunks if (text := chunk.buffers()[2]))


def _arrow(schema: pl.Schema) -> pa.Schema:
    return _arrow_of(tuple(schema.items()))


@cache
def _arrow_of(columns: tuple[tuple[str, pl.DataType], ...]) -> pa.Schema:
    return pl.Schema(columns).to_frame().to_arrow().schema
