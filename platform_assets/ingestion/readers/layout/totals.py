"""A totals row under a sheet's data, which would double every sum if it loaded."""

import re
from dataclasses import replace

import polars as pl

from platform_assets.core.wording import quoted
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.rejections.errors import TOTALS, RowError

_LABEL = re.compile(r"(grand |sub ?)?totals?( geral)?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)


def _first_cell(batch: Batch, at: int) -> str:
    return next((cell.strip() for cell in batch.record(at).values() if cell and cell.strip()), "")


def without_totals(batch: Batch, label: str | None) -> tuple[Batch, int]:
    """Leaves out the rows that start with the declared label, and counts them. With none, a likely one is a bad row."""
    if not len(batch.lines):
        return batch, 0
    if label is None:
        last = len(batch.lines) - 1
        first = _first_cell(batch, last)
        if _LABEL.fullmatch(first) and not all(batch.record(last).values()):
            advice = f"this looks like a totals row. To leave it out, set totals_row={quoted(first)} on the source"
            batch = replace(batch, damage={**batch.damage, last: RowError(None, first, TOTALS, advice)})
        return batch, 0
    wanted = label.strip().lower()
    if not _may_have(batch, wanted):
        return batch, 0
    kept = [at for at in range(len(batch.lines)) if _first_cell(batch, at).lower() != wanted]
    if len(kept) == len(batch.lines):
        return batch, 0
    shorter = replace(
        batch,
        cells=batch.cells[kept],
        lines=batch.lines.gather(kept),
        record=lambda at: batch.record(kept[at]),
        damage={new: batch.damage[old] for new, old in enumerate(kept) if old in batch.damage},
        typed=None if batch.typed is None else batch.typed[kept],
    )
    return shorter, len(batch.lines) - len(kept)


def _may_have(batch: Batch, label: str) -> bool:
    """A quick test for the label. It may be in a column that the model lacks, so the whole last row is checked too."""
    in_cells = batch.cells.select(
        pl.any_horizontal(pl.all().str.strip_chars().str.to_lowercase() == label).any()
    ).item()
    return bool(in_cells) or _first_cell(batch, len(batch.lines) - 1).lower() == label
