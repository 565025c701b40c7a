"""The DLQ export: writes open rows as a file to correct and send back, and decodes that file when it returns."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.dlq.dead_letters import DeadLetter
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
_UNCHECKED = f"this row was damaged, so its cells may have shifted. Check each one, then empty {DAMAGE}"


def write_export(source: Source, rows: Sequence[DeadLetter], folder: Path, form: str) -> Path:
    if isinstance(source, DatabaseSource):
        raise ConfigError(
            f"{source.table_name} is a copy of a database, so it takes no corrected file. "
            "`dlq list` shows its bad rows: correct them in that database, then run `pull --full`."
        )
    # Two rows with one grain would get the export rejected. Correcting the later one resolves both.
    latest = {}
    for row in rows:
        key = row.grain_key if source.grain else None
        latest[key or _id_of(row)] = row
    rows = list(latest.values())
    header = [*(field.headers[0] for field in fields(source)), CAUSE, DAMAGE, ID]
    cells = [
        [
            *(row.resend_data.get(field.name) or "" for field in fields(source)),
            f"{row.source_filename}, {row.file_row_number}: {row.causes}",
            row.resend_data.get(DAMAGE) or "",
            _id_of(row),
        ]
        for row in rows
    ]
    path = folder / f"{EXPORT_PREFIX}{source.table_name}-{now():%Y%m%d-%H%M%S}.{form}"
    with replacing(path) as temp_file:
        write = _write_xlsx if form == "xlsx" else _write_csv
        write(temp_file, [header, *cells])
    return path


def _id_of(row: DeadLetter) -> str:
    return row.resend_data.get(ID) or f"L{row.load_id}-R{row.file_row_number}"


def parse_id(text: str | None) -> tuple[int, int] | None:
    """Returns the load and the line that a cell of the id column names."""
    found = re.fullmatch(r"L([0-9]{1,18})-R([0-9]{1,18})", (text or "").strip())
    return (int(found[1]), int(found[2])) if found else None


def _write_csv(path: Path, rows: list[list[str]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(map(escaped_cell, row) for row in rows)


def escaped_cell(cell: str) -> str:
    """Adds apostrophes, so that a spreadsheet neither converts the cell nor runs it as a formula."""
    escaped = re.sub(f"(?<={_CELL_END})(?={_FORMULA_START})", "'", cell)
    return escaped if _SAFE.fullmatch(cell) else f"'{escaped}"


def _write_xlsx(path: Path, rows: list[list[str]]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        text = book.add_format({"num_format": "@"})  # What is typed in stays text too.
        bold = book.add_format({"num_format": "@", "bold": True})
        sheet.freeze_panes(1, 0)
        for at in range(len(rows[0])):
            sheet.set_column(at, at, min(70, 2 + max(len(row[at]) for row in rows[:200])), text)
        for number, row in enumerate(rows):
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
    ids = {line: parse_id(batch.record(at).get(ID)) for at, line in enumerate(batch.lines)}
    return {line: dlq_id for line, dlq_id in ids.items() if dlq_id}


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
    cells = batch.cells.select(unescaped.replace("", None)) if escaped else batch.cells
    return replace(batch, cells=cells, damage=damage), dlq_ids
