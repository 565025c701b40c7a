"""Workbooks: finds the sheet and its header, and reads the rows under it."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import dropwhile, islice
from pathlib import Path

import polars as pl

from platform_assets.core import limits
from platform_assets.core.wording import listed, quoted
from platform_assets.ingestion.readers.batch import Batch, FileLayout
from platform_assets.ingestion.readers.excel import xls, xlsx
from platform_assets.ingestion.readers.excel.sheet import Row, Sheet, text_of
from platform_assets.ingestion.readers.layout.grid import SURPLUS, batch_of, grid_of
from platform_assets.ingestion.readers.layout.header import SEARCHED_ROWS, Header, Matcher, likely_header
from platform_assets.ingestion.readers.opening import seekable
from platform_assets.ingestion.readers.sizes import too_large, too_wide
from platform_assets.ingestion.readers.text import BLOCK
from platform_assets.ingestion.rejections.errors import FileError, RowError
from platform_assets.ingestion.sources.source import ExcelSource
from platform_assets.ingestion.sources.source_columns import fields

CELLS_PER_BATCH = 200_000


def _measured(sheet: Sheet) -> Iterator[tuple[Row, int]]:
    """Each row with the length of its text. A workbook stores a text once, however many cells have it."""
    total = 0
    for number, cells in sheet.rows():
        length = sum([len(cell.value) for cell in cells.values()])
        total += length
        if length > limits.ROW_SIZE:
            raise too_wide(number)
        if total > limits.XLSX_SIZE:
            raise too_large(limits.XLSX_SIZE, "a sheet's text")
        yield (number, cells), length


class FileReader:
    unit = "row"
    likely_point = False

    def __init__(self, source: ExcelSource, path: Path) -> None:
        self._source, self._path = source, path
        self.notes: list[str] = []

    def batches(self) -> Generator[Batch]:
        with self._sheets() as sheets:
            sheet, header, header_row = self._choose(sheets)
            pending: list[Row] = []
            filled, size = set(header.positions.values()), 0
            for row, length in _measured(sheet):
                if row[0] > header_row and row[1]:
                    pending.append(row)
                    filled.update(row[1])
                    size += length
                    if len(pending) * len(filled) >= CELLS_PER_BATCH or size > BLOCK:
                        yield self._batch(pending, filled, header, sheet)
                        pending, filled, size = [], set(header.positions.values()), 0
            if pending:
                yield self._batch(pending, filled, header, sheet)

    def layout(self) -> FileLayout:
        with self._sheets() as sheets:
            heads = {sheet.name: [names for _, names in self._head(sheet)] for sheet in sheets}
        name = max(heads, key=lambda each: sum(any(names) for names in heads[each]))
        return FileLayout(likely_header(heads[name]), options={"sheet_name": name} if len(heads) > 1 else {})

    @contextmanager
    def _sheets(self) -> Iterator[list[Sheet]]:
        """The sheets that the source allows."""
        with seekable(self._path, limits.XLSX_SIZE) as file:
            try:
                # By content, since programs write either format under either name.
                found = xlsx.sheets(file) if file.read(2) == b"PK" else xls.sheets(file)
                wanted = self._source.sheet_name
                if wanted is None:
                    yield [sheet for sheet in found if sheet.visible] or found
                elif named := [sheet for sheet in found if sheet.name.strip().lower() == wanted.strip().lower()]:
                    yield named
                else:
                    names = listed([quoted(sheet.name) for sheet in found])
                    raise FileError(
                        f"there is no sheet {quoted(wanted)}, only {names}. Rename it, or correct sheet_name."
                    )
            except (FileError, MemoryError):
                raise
            except Exception as error:  # Damage shows as nearly any error from zip, XML, openpyxl or xlrd.
                if isinstance(error, OSError) and error.errno not in (None, 22):
                    raise
                raise FileError(
                    f"this cannot be read as a workbook ({error}). It may be cut off, locked with a password or "
                    "of another format. Save it again as .xlsx."
                ) from None

    def _head(self, sheet: Sheet) -> list[tuple[int, list[str]]]:
        rows = (row for row, _ in _measured(sheet))
        head = islice(dropwhile(lambda row: row[0] <= self._source.skip_rows, rows), SEARCHED_ROWS)
        return [
            (number, [cells[at].value if at in cells else "" for at in range(max(cells) + 1)])
            for number, cells in head
            if cells
        ]

    def _choose(self, sheets: list[Sheet]) -> tuple[Sheet, Header, int]:
        matcher, fitting, errors = Matcher(fields(self._source)), [], []
        for sheet in sheets:
            if head := self._head(sheet):
                rows = [names for _, names in head]
                at = max(range(len(rows)), key=lambda each: matcher.rank(rows[each]))
                try:
                    fitting.append((sheet, matcher.header(rows[at], head[at][0], above=rows[:at]), head[at][0]))
                except FileError as error:
                    errors.append((matcher.rank(rows[at]), error))
        if len(fitting) > 1:
            names = listed([quoted(sheet.name) for sheet, _, _ in fitting])
            raise FileError(f"the sheets {names} all have these columns. Set sheet_name, or send each as its own file.")
        if not fitting:
            empty = FileError(
                "the workbook has no header and no rows. Export it again, or lower skip_rows if that is set."
            )
            raise max(errors, key=lambda each: each[0])[1] if errors else empty
        sheet, header, _ = fitting[0]
        self.notes = list(header.notes)
        if errors:
            self.notes.insert(0, f"Read only the sheet {quoted(sheet.name)}.")
        return fitting[0]

    def _batch(self, rows: list[Row], filled: set[int], header: Header, sheet: Sheet) -> Batch:
        # Only the columns in use: one stray cell can make a header thousands wide.
        width = len(header.names)
        places = {at: place for place, at in enumerate(sorted(at for at in filled if at < width))}
        kinds = {header.positions[f.name]: f.column.kind for f in fields(self._source) if f.name in header.positions}
        texts, typed, surplus, damage = [], [], [], {}
        for number, cells in rows:
            text: list[str | None] = [None] * len(places)
            exact = [False] * len(places)
            beyond = []
            for at, cell in cells.items():
                if at >= width:
                    beyond.append(cell.value)
                    continue
                try:
                    text[places[at]], exact[places[at]] = text_of(cell, kinds.get(at, "text"), sheet.since_1904)
                except ValueError as error:
                    text[places[at]] = cell.value
                    if at in kinds:
                        damage[number] = RowError(header.names[at], cell.value, "no_value", str(error))
            texts.append(text)
            typed.append(exact)
            surplus.append(" | ".join(beyond) or None)
        note = "Cells to the right of the header were left out."
        if any(surplus) and note not in self.notes:
            self.notes.append(note)
        grid = grid_of(texts, list(places), [number for number, _ in rows]).with_columns(
            pl.Series(SURPLUS, surplus, pl.String)
        )
        return batch_of(grid, header, damage, pl.DataFrame(typed, list(map(str, places)), orient="row"))
