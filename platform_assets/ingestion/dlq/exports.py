"""The DLQ export: writes open rows as a file to correct and send back, and decodes that file when it returns."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import polars as pl

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.dlq.dead_letters import DeadLetter, DlqId, format_id
from platform_assets.ingestion.load.load_log import now
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.opening import suffix_of
from platform_assets.ingestion.rejections.errors import RowError
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.feeds import CSVFeed, ExcelFeed
from platform_assets.ingestion.sources.matching import EXPORT_PREFIX, exported_from
from platform_assets.ingestion.sources.source import CSVSource, ExcelSource, Feed, Source
from platform_assets.ingestion.sources.source_columns import fields
from platform_assets.storage.atomic import replacing

ID, CAUSE, DAMAGE = "_dlq_id", "_dlq_cause", "_dlq_clear_when_checked"

# A spreadsheet leaves these cells alone when it opens a CSV: words, and whole numbers of a few digits.
_SAFE = re.compile(r"(?!true$|false$|[a-z]{3,9}[-/ .]*\d+[-/, \d]*$)[^\W\d].*|-?[1-9]\d{0,9}|0|", re.I | re.S)
# A spreadsheet that is set to another separator starts a cell after each of these, even within quotes.
_CELL_END, _FORMULA_START = r"[;\t\r\n]", r"""[=+\-@'"]"""
# An empty cell is NULL. No value is written like this, since one that starts with a bracket gets an apostrophe.
_EMPTY_TEXT = "(empty text)"
_ID = "L([0-9]{1,18})-R([0-9]{1,18})"
_UNCHECKED = f"this row was damaged, so its cells may have shifted. Check each one, then empty {DAMAGE}"


def write_export(source: Source, rows: Sequence[DeadLetter], folder: Path, form: str) -> Path:
    # Two rows with one grain would get the export rejected. Correcting the later one resolves both.
    latest = {(source.grain and row.grain_key) or _origin_of(row): row for row in rows}
    return write_rows(source, latest.values(), folder, form)


def write_rows(source: Source, rows: Iterable[DeadLetter], folder: Path, form: str, name_suffix: str = "") -> Path:
    """Writes the rows as they come. No two of them may have one grain."""
    if isinstance(source, DatabaseSource):
        raise ConfigError(
            f"{source.table_name} is a copy of a database, so it takes no corrected file. "
            "`dlq list` shows its bad rows: correct them in that database, then run `pull --full`."
        )
    columns = fields(source)
    header: list[str | None] = [*(field.headers[0] for field in columns), CAUSE, DAMAGE, ID]
    cells = (
        [
            *(row.resend_data.get(field.name) for field in columns),
            f"{row.source_filename}, {row.file_row_number}: {row.causes}",
            row.resend_data.get(DAMAGE) or None,
            _id_cell(row),
        ]
        for row in rows
    )
    path = folder / f"{EXPORT_PREFIX}{source.table_name}-{now():%Y%m%d-%H%M%S}{name_suffix}.{form}"
    with replacing(path) as temp_file:
        write = _write_xlsx if form == "xlsx" else _write_csv
        write(temp_file, chain([header], cells))
    return path


def _origin_of(row: DeadLetter) -> DlqId:
    return parse_id(row.resend_data.get(ID)) or row.dlq_id


def _id_cell(row: DeadLetter) -> str:
    """An appended row that has failed again names the line that it corrects, and then itself."""
    return " ".join(map(format_id, dict.fromkeys([_origin_of(row), row.dlq_id])))


def _parse_ids(text: str | None) -> list[DlqId]:
    found = re.fullmatch(f"{_ID}(?: {_ID})?", (text or "").strip())
    return [(int(found[at]), int(found[at + 1])) for at in (1, 3) if found[at]] if found else []


def parse_id(text: str | None) -> DlqId | None:
    """Returns the load and the line that a cell of the id column corrects."""
    return next(iter(_parse_ids(text)), None)


def _write_csv(path: Path, rows: Iterator[list[str | None]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            (_EMPTY_TEXT if cell == "" else escaped_cell(cell or "") for cell in row) for row in rows
        )


def escaped_cell(cell: str) -> str:
    """Adds apostrophes, so that a spreadsheet neither converts the cell nor runs it as a formula."""
    escaped = re.sub(f"(?<={_CELL_END})(?={_FORMULA_START})", "'", cell)
    return escaped if _SAFE.fullmatch(cell) else f"'{escaped}"


def _write_xlsx(path: Path, rows: Iterator[list[str | None]]) -> None:
    import xlsxwriter

    first = list(islice(rows, 200))
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        text = book.add_format({"num_format": "@"})  # What is typed in stays text too.
        bold = book.add_format({"num_format": "@", "bold": True})
        sheet.freeze_panes(1, 0)
        for at in range(len(first[0])):
            sheet.set_column(at, at, min(70, 2 + max(len(row[at] or "") for row in first)), text)
        for number, row in enumerate(chain(first, rows)):
            for at, cell in enumerate(row):
                if not cell:
                    continue
                error_code = sheet.write_string(number, at, cell, text if number else bold)
                if error_code:
                    raise ConfigError("These rows are too many or too long for a workbook. Use --format csv.")


def source_for(source: Source, path: Path) -> Source:
    """An export is a workbook or UTF-8 CSV, whatever format its source has."""
    if exported_from(path.name) is None:
        return source
    is_csv = suffix_of(path) == ".csv"
    if isinstance(source, Feed):
        shared = {name: getattr(source, name) for name in Feed.model_fields}
        return CSVFeed.model_construct(**shared) if is_csv else ExcelFeed.model_construct(**shared)
    shared = {name: getattr(source, name) for name in Source.model_fields}
    return CSVSource.model_construct(**shared) if is_csv else ExcelSource.model_construct(**shared)


def is_export(batch: Batch) -> bool:
    """An export is known by its column as well as its name, so that a renamed one cannot replace a whole table."""
    return len(batch.lines) > 0 and ID in batch.record(0)


def ids_by_line(batch: Batch) -> dict[int, tuple[int, int]]:
    """Returns the DLQ row that each line was exported from."""
    ids = {line: _parse_ids(batch.record(at).get(ID)) for at, line in enumerate(batch.lines)}
    return {line: named[-1] for line, named in ids.items() if named}


def restored(batch: Batch, escaped: bool) -> tuple[Batch, list[tuple[int, int]]]:
    """Returns the batch with its cells unescaped, and the load and line of each DLQ row that it corrects."""
    dlq_ids, damage = [], dict(batch.damage)
    for at in range(len(batch.lines)):
        record = batch.record(at)
        dlq_id = parse_id(record.get(ID))
        if dlq_id:
            dlq_ids.append(dlq_id)
        if (record.get(DAMAGE) or "").strip():
            damage[at] = RowError(None, None, "unchecked", _UNCHECKED)
    unescaped = pl.all().str.strip_prefix("'").str.replace_all(f"({_CELL_END})'({_FORMULA_START})", "${1}${2}")
    value = pl.when(pl.all() != _EMPTY_TEXT).then(unescaped.replace("", None)).when(pl.all().is_not_null())
    cells = batch.cells.select(value.then(pl.lit(""))) if escaped else batch.cells
    return replace(batch, cells=cells, damage=damage), dlq_ids
