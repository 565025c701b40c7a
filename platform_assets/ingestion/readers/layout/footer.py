"""The lines under a table, such as "(12 rows)" or "Generated on 5 March"."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from platform_assets.core.wording import counted
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.layout.grid import filled_cells, without_rows
from platform_assets.ingestion.readers.layout.heading import shown
from platform_assets.ingestion.readers.layout.likeness import is_record, is_typed, is_value
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.source import SheetSource
from platform_assets.ingestion.sources.source_columns import fields

_ROW_COUNT = re.compile(r"\(\d[\d,.]* (rows?|records?)( affected)?\)|\d+ rows? (selected|in set).*", re.IGNORECASE)
_REMARK = re.compile(
    r"\W*((report )?(generated|exported|printed|created|extracted|downloaded|run)( on| at| by| from|:)"
    r"|page \d+ of \d|end of (report|file|data)|(source|notes?): |\d+ (rows|records)\W*$"
    r"|(total |number of )?(rows|records)( count)?: ?\d|(row|record) count|copyright .*(©|\(c\)|\d{4}|reserved)|confidential\W*$)",
    re.IGNORECASE,
)
_MAX_LINES = 20


def is_footer(text: str) -> bool:
    return bool(_ROW_COUNT.fullmatch(text.strip()) or _REMARK.match(text))


def footer_start(batch: Batch) -> int:
    """Where an undeclared footer starts in a file's last batch. That is the batch's length if there is none."""
    start = len(batch.lines)
    for at in reversed(range(max(0, start - _MAX_LINES), start)):
        cells, width = filled_cells(batch, at), len(batch.record(at))
        if not cells or (len(cells) > max(1, width / 2) and at not in batch.damage):
            break
        if len(cells) > 1 and at not in batch.damage and _is_filled_like_the_first(batch, at):
            break
        if _ROW_COUNT.fullmatch(cells[0]) or (width > 1 and is_footer(cells[0])):
            start = at
    return start


def _is_filled_like_the_first(batch: Batch, at: int) -> bool:
    """In a sparse table, a row that starts with "Created by" is one of the others."""
    first, row = ([bool(cell) for cell in batch.record(each).values()] for each in (0, at))
    return at > 0 and first == row


def without_footer(batches: Iterable[Batch], source: SheetSource, notes: list[str]) -> Iterator[Batch]:
    """Leaves out the last `skip_footer` filled rows, and adds a note that quotes them."""
    held: deque[Batch] = deque()
    rows = 0
    for batch in batches:
        held.append(batch)
        rows += len(batch.lines)
        while held and rows - len(held[0].lines) >= source.skip_footer:
            rows -= len(held[0].lines)
            yield held.popleft()
    footer = []
    for batch in held:
        start = max(0, rows - source.skip_footer)
        skipped = range(start, len(batch.lines))
        rows = 0
        for at in skipped:
            _refuse_data(batch, at, source)
            footer.append(filled_cells(batch, at))
        yield without_rows(batch, skipped)
    if footer:
        notes.append(f"Skipped {counted(len(footer), 'line')} at the end: {shown(footer)}.")


def _refuse_data(batch: Batch, at: int, source: SheetSource) -> None:
    cells, filled = batch.cells.row(at, named=True), filled_cells(batch, at)
    if (
        not filled
        or is_footer(filled[0])
        or re.search(r"(?i)total|^sum|^(all|overall|average|avg|mean|median|count|min|max)(imum)?\W*$", filled[0])
    ):
        return
    typed = [cells[field.name] for field in fields(source) if is_typed(field) and cells.get(field.name)]
    starts_as_data = len(filled) > 1 and filled[0] in typed and all(map(is_value, typed))
    is_full = len(filled) == len(batch.record(at)) > 1 and not any(map(is_typed, fields(source)))
    if starts_as_data or is_full or is_record(cells, fields(source)):
        raise FileError(
            f"skip_footer={source.skip_footer} would skip this row, which looks like data. If the file was cut off, "
            "send it again. Otherwise lower skip_footer, which does not count empty lines.",
            batch.lines[at],
        )
