"""Bad rows in the shape that the DLQ stores."""

import hashlib
import json
from collections.abc import Sequence

import polars as pl

from platform_assets.ingestion.exports import DAMAGE
from platform_assets.ingestion.keys import KEY, key_text
from platform_assets.ingestion.sources import Source, table
from platform_assets.ingestion.validation.bad_rows import BadRow
from platform_assets.ingestion.validation.rows import LINE, schema_of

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

_text = json.JSONEncoder(ensure_ascii=False).encode


def keys_of(source: Source, bad: Sequence[BadRow]) -> pl.DataFrame:
    types = schema_of(source)
    keys = [
        pl.Series(name, [row.key and row.key[at] for row in bad], types[name]) for at, name in enumerate(source.grain)
    ]
    return pl.DataFrame([*keys, pl.Series(LINE, [row.line for row in bad], pl.Int64)])


def dlq_rows(source: Source, bad: Sequence[BadRow]) -> pl.DataFrame:
    def resend(row: BadRow) -> dict[str, str | None]:
        as_it_came = row.record.get(DAMAGE) or " | ".join(cell or "" for cell in row.record.values())
        return row.resend | ({DAMAGE: as_it_came} if row.damaged else {})

    keys = keys_of(source, bad).select(pl.when(pl.col(source.grain[0]).is_not_null()).then(key_text(table(source))))
    records = [_text(row.record) for row in bad]
    columns = [
        [row.line for row in bad],
        keys.to_series(),
        [hashlib.sha256(record.encode()).hexdigest()[:32] for record in records],
        records,
        [_text([vars(problem) for problem in row.problems]) for row in bad],
        [_text(resend(row)) for row in bad],
    ]
    return pl.DataFrame(dict(zip(BAD_SCHEMA, columns, strict=True)), BAD_SCHEMA)
