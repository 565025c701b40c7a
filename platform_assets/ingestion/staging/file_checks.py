"""The checks on a file that has been read to its end: its columns, its rows, its share of bad ones, and its grain."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import polars as pl

from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.parquet import scan


def rejection_of(source: Source, staged: Staged, last_valid: pl.DataFrame, file: str, unit: str) -> str | None:
    """Returns why the file is rejected, if it is. `last_valid` has the valid rows of its last batch."""
    extra = source.source_model.model_config.get("extra") or "ignore"
    if extra != "ignore" and staged.columns.unknown:
        return messages.unknown_columns(file, staged.columns.unknown, extra)
    if not staged.rows_read and not staged.is_export:
        if not source.allow_empty:
            return messages.empty_file(file)
        staged.notes.append(messages.NO_ROWS)
    allowed = Fraction(str(source.validation_error_threshold))
    # Every row of an export was bad, so any that is corrected is a gain. The others go back to the DLQ.
    if staged.rows_invalid > allowed * staged.rows_read and not staged.is_export:
        return messages.too_many_bad_rows(file, staged.rows_invalid, staged.rows_read, allowed)
    if not mode_of(source).has_unique_grain or _is_unique_in_memory(source, staged, last_valid):
        return None
    files = [staged.rows]
    if staged.rows_invalid:
        files.append(staged.bad_keys)
    return _repeated_grain(source.grain, files, file, unit)


def _is_unique_in_memory(source: Source, staged: Staged, last_valid: pl.DataFrame) -> bool:
    """The fast path: the last batch's valid rows are the whole file, and repeat no grain."""
    if len(last_valid) != staged.rows_read:
        return False
    return last_valid.is_empty() or not last_valid[source.grain].is_duplicated().any()


def _repeated_grain(grain: Sequence[str], files: Sequence[Path], file: str, unit: str) -> str | None:
    """No two rows of a file, good or bad, may have the same grain."""
    rows = pl.concat(scan(each).select(*grain, LINE) for each in files)
    # Sorted hashes take 8 bytes a row, however long the keys. Only rows that share one are then compared.
    hashed = pl.struct(grain).hash()
    hashes = rows.select(hashed).collect(engine="streaming").to_series().sort()
    shared = hashes.filter(hashes == hashes.shift())
    if shared.is_empty():
        return None
    repeats = (
        rows.filter(hashed.is_in(shared.unique().implode()))
        .group_by(grain)
        .agg(pl.col(LINE).sort().head(messages.MAX_LINES_LISTED), pl.len().alias(f"{LINE}_count"))
        .filter(pl.col(LINE).list.len() > 1)
        .sort(pl.col(LINE).list.first())
        .collect(engine="streaming")
    )
    if repeats.is_empty():
        return None
    return messages.repeated_grain(file, grain, len(repeats), repeats.head(3).rows(), unit)
