"""The grain check: no two rows of a file, good or bad, may have the same grain."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from platform_assets.core.wording import counted, listed, quoted
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.storage.parquet import scan


def repeated_grain(grain: Sequence[str], files: Sequence[Path], file: str, unit: str) -> str | None:
    rows = pl.concat(scan(each).select(*grain, LINE) for each in files)
    # Sorted hashes take 8 bytes a row, however long the keys. Only rows that share one are then compared.
    hashed = pl.struct(grain).hash()
    hashes = rows.select(hashed).collect(engine="streaming").to_series().sort()
    if (shared := hashes.filter(hashes == hashes.shift())).is_empty():
        return None
    repeats = (
        rows.filter(hashed.is_in(shared.unique().implode()))
        .group_by(grain)
        .agg(pl.col(LINE).sort().head(11))
        .filter(pl.col(LINE).list.len() > 1)
        .sort(pl.col(LINE).list.first())
        .collect(engine="streaming")
    )
    if repeats.is_empty():
        return None
    told = [
        f"{', '.join(f'{name} {quoted(str(part))}' for name, part in zip(grain, key, strict=True))} "
        f"is on {unit}s {listed([str(line) for line in lines[:10]])}{' and more' * (len(lines) > 10)}"
        for *key, lines in repeats.head(3).iter_rows()
    ]
    return (
        f"{file} repeats {counted(len(repeats), 'value')} of its grain: {'; '.join(told)}. "
        "Keep one row for each, or add the column that tells them apart to the source's grain."
    )
