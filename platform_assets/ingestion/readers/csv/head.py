"""A delimited file's first lines, which show its separator and its header."""

from dataclasses import replace
from itertools import islice

from platform_assets.core import limits
from platform_assets.ingestion.readers.csv.dialect import Dialect
from platform_assets.ingestion.readers.layout.header import SEARCHED_ROWS, Header, Matcher, header_too_long
from platform_assets.ingestion.readers.layout.heading import find_heading, joined_names, no_rows
from platform_assets.ingestion.readers.layout.likeness import by_field, is_record
from platform_assets.ingestion.readers.sizes import too_many_columns
from platform_assets.ingestion.readers.text import Text
from platform_assets.ingestion.sources.source import CSVSource
from platform_assets.ingestion.sources.source_columns import fields

DELIMITERS = ",;\t|"


class Head:
    def __init__(self, source: CSVSource, text: Text) -> None:
        self._source, self._text, self._matcher = source, text, Matcher(fields(source))
        self.dialects = [
            Dialect(each, source.quoting, bool(source.escape), spaced=True) for each in source.delimiter or DELIMITERS
        ]
        # The lines of skip_rows are kept too where they are few, since they may hold the header.
        self._first = source.skip_rows + 1 if source.skip_rows > SEARCHED_ROWS else 1
        for _ in islice(text, self._first - 1):
            pass
        self._skipped = source.skip_rows - self._first + 1
        self._lines: list[str] = []
        size = 0
        for at, line in enumerate(islice(text, SEARCHED_ROWS + self._skipped)):
            is_long = at < self._skipped and len(line) > limits.HEADER_SIZE // SEARCHED_ROWS
            self._lines.append("\n" if is_long else line)
            size += len(line) if at >= self._skipped else 0
            if size > limits.HEADER_SIZE:
                break
        if not any(map(str.strip, self._lines)) and source.header:
            raise no_rows()
        if "\0" in "".join(self._lines[self._skipped : self._skipped + 1]):
            raise text.wrong_encoding(None)
        # Truncated, since the last may be a row far longer than any header.
        self._searched = [line[: limits.HEADER_SIZE + 1] for line in self._lines]

    def lines_to_search(self) -> list[str]:
        lines = self._searched[self._skipped :]
        if not any(map(str.strip, lines)):
            raise no_rows()
        return lines

    def find_table(self) -> tuple[Dialect, Header, int]:
        """Also returns how many cells a row must have, and leaves the text at the first row of data."""
        dialect, start = self._likely_header()
        # "a, b, c" in the header shows that the space belongs to the separator, and not to the values.
        line = "".join(self._searched[start : start + 1])
        width = len(next(dialect.rows([line]), []))
        if width > limits.COLUMNS:
            raise too_many_columns(self._first + start)
        spaced = width > 1 and line.count(f"{dialect.delimiter} ") >= width - 1
        # A title is parsed by itself, so that a quote mark in it cannot hide the header.
        rows = [row for at in range(start) for row in dialect.numbered([self._searched[at]], self._first + at)]
        rows += dialect.numbered(self._searched[start:], self._first + start)
        above = sum(map(len, self._lines[self._skipped : start + 1]))
        if self._source.header and above > limits.HEADER_SIZE:
            raise header_too_long(self._first + start)
        header, last_row = find_heading(
            self._source, [(first, cells[: limits.COLUMNS + 1]) for first, _, cells in rows]
        )
        last_line = next((last for first, last, _ in rows if first == last_row > self._source.skip_rows), last_row)
        used = last_line - self._first + 1
        self._text.unread(self._lines[used:])
        for _ in islice(self._text, max(0, used - len(self._lines))):
            pass
        least_cells = header.named
        if self._rows_end_in_separator(header, [cells for first, _, cells in rows if first > last_line]):
            header = replace(header, names=[*header.names, f"(column {len(header.names) + 1})"])
            least_cells = len(header.names)
        return replace(dialect, spaced=spaced), header, least_cells

    def _likely_header(self) -> tuple[Dialect, int]:
        """The dialect, and the position of the line, with which the most columns are found."""
        best: tuple[tuple[int, bool], Dialect, int] | None = None
        for start in (*range(self._skipped, len(self._lines)), *range(min(self._skipped, len(self._lines)))):
            for dialect in self.dialects:
                rows = list(islice(dialect.rows(self._searched[start : start + 20]), self._source.header_rows))
                names = joined_names(rows, self._matcher)[: limits.COLUMNS + 1]
                rank = self._matcher.rank(names)
                if best is None or rank > best[0]:
                    best = (rank, dialect, start)
            if best and best[0][0] > len(self._matcher.fields):
                return best[1], best[2]
        if best and self._source.header:
            return best[1], best[2]
        return max(self.dialects, key=self._fit), min(self._skipped, len(self._lines))

    def _fit(self, dialect: Dialect) -> tuple[int, int, bool]:
        """With no header: the rows that would be records, and those with a cell for each field.

        A comma loses a tie, since it also stands in numbers and text.
        """
        positions = {field.name: at for at, field in enumerate(self._matcher.fields)}
        rows = dialect.rows(self._searched[self._skipped :])
        whole = [row for row in rows if len(row) == len(positions) or row[len(positions) :] == [""]]
        records = sum(is_record(by_field(row, positions), self._matcher.fields) for row in whole)
        return records, len(whole), bool(whole) and len(positions) > 1 and dialect.delimiter != ","

    def _rows_end_in_separator(self, header: Header, rows: list[list[str]]) -> bool:
        """A single such row may instead have a separator in a value, which shifts the others by one."""
        width = len(header.names)
        if len(self._lines) >= SEARCHED_ROWS:
            rows = rows[:-1]  # It may go on past the head.
        elif self._source.skip_footer:
            rows = [row for row in rows if row][: -self._source.skip_footer]
        rows = [row for row in rows if len(row) >= width and any(row)]
        ending = [row for row in rows if len(row) == width + 1 and not row[-1].strip()]
        if len(ending) <= 0.9 * len(rows):
            return False
        last = [field for field in self._matcher.fields if header.positions.get(field.name) == width - 1]
        return len(ending) > 1 or is_record(by_field(ending[0], header.positions), last)
