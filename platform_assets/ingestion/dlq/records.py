"""Converts bad rows to the shape that the DLQ stores."""

import hashlib
import json
from collections.abc import Sequence

import polars as pl

from platform_assets.ingestion.dlq.exports import DAMAGE, ID
from platform_assets.ingestion.dlq.grain_keys import KEY, key_text
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.ingestion.validation.bad_rows import BadRow
from platform_assets.ingestion.validation.storable import dtype_of

BAD_SCHEMA = pl.Schema(
    {
        "file_row_number": pl.Int64(),
        KEY: pl.String(),
        "record_hash": pl.String(),
        "file_record_data": pl.String(),
        "validation_errors": pl.String(),
        "resend_data": pl.String(),
    }
)

_to_json = json.JSONEncoder(ensure_ascii=False).encode


def keys_of(source: Source, bad: Sequence[BadRow]) -> pl.DataFrame:
    keys = [
        pl.Series(column.name, [row.key and row.key[at] for row in bad], dtype_of(column))
        for at, column in enumerate(row_identity(source).columns)
    ]
    return pl.DataFrame([*keys, pl.Series(LINE, [row.line for row in bad], pl.Int64)])


def dlq_rows(source: Source, bad: Sequence[BadRow]) -> pl.DataFrame:
    def resend(row: BadRow) -> dict[str, str | None]:
        cells = dict(row.resend)
        if row.damaged:
            cells[DAMAGE] = row.record.get(DAMAGE) or " | ".join(cell or "" for cell in row.record.values())
        if source.append and row.record.get(ID):  # However often it fails again, it corrects the same row.
            cells[ID] = row.record[ID]
        return cells

    identity = row_identity(source)
    keys = pl.Series([None] * len(bad), dtype=pl.String)
    if identity.key:
        is_known = pl.col(identity.key[0]).is_not_null()
        keys = keys_of(source, bad).select(pl.when(is_known).then(key_text(identity))).to_series()
    records = [_to_json(row.record) for row in bad]
    columns = [
        [row.line for row in bad],
        keys,
        [hashlib.sha256(record.encode()).hexdigest()[:32] for record in records],
        records,
        [_to_json([vars(error) for error in row.errors]) for row in bad],
        [_to_json(resend(row)) for row in bad],
    ]
    return pl.DataFrame(dict(zip(BAD_SCHEMA, columns, strict=True)), BAD_SCHEMA)
