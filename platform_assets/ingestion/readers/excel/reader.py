"""Workbooks: finds the sheet and its header, and reads the rows under it."""

import tempfile
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

from platform_assets.core import limits
from platform_assets.core.wording import listed, quoted
from platform_assets.ingestion.readers.batch import Batch, FileLayout, Reader
from platform_assets.ingestion.readers.excel.delimited import delimited_reader
from platform_assets.ingestion.readers.excel.formats import sheets_of
from platform_assets.ingestion.readers.excel.formats.spool import Spool
from platform_assets.ingestion.readers.excel.merges import filled_down
from platform_assets.ingestion.readers.excel.rows import SheetRows
from platform_assets.ingestion.readers.excel.sheet import Row, Sheet
from platform_assets.ingestion.readers.layout.header import Matcher
from platform_assets.ingestion.readers.layout.heading import Heading, NumberedRow, find_heading, head_of, no_rows
from platform_assets.ingestion.readers.layout.proposal import likely_layout
from platform_assets.ingestion.readers.opening import seekable
from platform_assets.ingestion.readers.sizes import too_large, too_wide
from platform_assets.ingestion.readers.text import BLOCK
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.source import ExcelSource
from platform_assets.ingestion.sources.source_columns import fields

CELLS_PER_BATCH = 200_000


def _measured(sheet: Sheet, after: int = 0) -> Iterator[tuple[Row, int]]:
    """Each filled row with the length of its text. A workbook stores a text once, however many cells have it."""
    total = 0
    for number, cells in filled_down(row for row in sheet.rows() if row[0] > after and row[1]):
        length = sum([len(cell.value) for cell in cells.values()])
        total += length
        if length > limits.ROW_SIZE:
            raise too_wide(number)
        if total > limits.XLSX_SIZE:
            raise too_large(limits.XLSX_SIZE, "a sheet's text")
        yield (number, cells), length


class FileReader:
    unit = "row"

    def __init__(self, source: ExcelSource, path: Path) -> None:
        self._source, self._path = source, path
        self.notes: list[str] = []
        self.likely_point = False

    def batches(self) -> Generator[Batch]:
        if delimited := delimited_reader(self._source, self._path):
            yield from self._delegated(delimited)
            return
        with self._sheets() as sheets:
            sheet, (header, last_row) = self._choose(sheets)
            rows = SheetRows(self._source, sheet, header)
            pending: list[Row] = []
            filled, size = set(header.positions.values()), 0
            for row, length in self._data(sheet, last_row, rows):
                pending.append(row)
                filled.update(row[1])
                size += length
                if len(pending) * len(filled) >= CELLS_PER_BATCH or size > BLOCK:
                    yield rows.batch(pending, filled)
                    pending, filled, size = [], set(header.positions.values()), 0
            if pending:
                yield rows.batch(pending, filled)
            self.notes += rows.notes()

    def layout(self) -> FileLayout:
        if delimited := delimited_reader(self._source, self._path):
            return delimited.layout()
        with self._sheets() as sheets:
            skipped = self._source.skip_rows
            heads = {sheet.name: [names for at, names in self._head(sheet) if at > skipped] for sheet in sheets}
        name = max(heads, key=lambda each: len(heads[each]))
        layout = likely_layout(heads[name])
        return FileLayout(layout.names, options=layout.options | ({"sheet_name": name} if len(heads) > 1 else {}))

    def _delegated(self, reader: Reader) -> Iterator[Batch]:
        for batch in reader.batches():
            self.likely_point = reader.likely_point
            yield batch
        self.notes = reader.notes

    def _data(self, sheet: Sheet, after: int, rows: SheetRows) -> Iterator[tuple[Row, int]]:
        """The footer's rows stay, totals too, since `skip_footer` is applied later and counts them."""
        footer: deque[tuple[Row, int]] = deque()
        for each in _measured(sheet, after):
            footer.append(each)
            if len(footer) > self._source.skip_footer:
                row, length = footer.popleft()
                if not rows.leaves_out(row):
                    yield row, length
        yield from footer

    @contextmanager
    def _sheets(self) -> Iterator[list[Sheet]]:
        """The sheets that the source allows."""
        with seekable(self._path, limits.XLSX_SIZE) as file, tempfile.TemporaryFile() as spooled:
            try:
                found = sheets_of(file, Spool(spooled), self._source.encoding)
                if not found:
                    raise ValueError("it has no sheet")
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
            except Exception as error:  # Damage shows as nearly any error from zip, XML or xlrd.
                if isinstance(error, OSError) and error.errno not in (None, 22):
                    raise
                raise FileError(
                    f"this cannot be read as a workbook ({error}). It may be cut off or of another format. "
                    "Save it again as .xlsx."
                ) from None

    def _head(self, sheet: Sheet) -> list[NumberedRow]:
        rows = (
            (number, [cells[at].value if at in cells else "" for at in range(max(cells) + 1)])
            for (number, cells), _ in _measured(sheet)
        )
        return head_of(self._source, rows)

    def _choose(self, sheets: list[Sheet]) -> tuple[Sheet, Heading]:
        matcher, fitting, errors = Matcher(fields(self._source)), [], []
        for sheet in sheets:
            if head := self._head(sheet):
                try:
                    fitting.append((sheet, find_heading(self._source, head)))
                except FileError as error:
                    errors.append((max(matcher.rank(names) for _, names in head), error))
        if len(fitting) > 1:
            names = listed([quoted(sheet.name) for sheet, _ in fitting])
            raise FileError(f"the sheets {names} all have these columns. Set sheet_name, or send each as its own file.")
        if not fitting:
            raise max(errors, key=lambda each: each[0])[1] if errors else no_rows()
        sheet, heading = fitting[0]
        self.notes = list(heading.header.notes)
        if errors:
            self.notes.insert(0, f"Read only the sheet {quoted(sheet.name)}.")
        return sheet, heading
