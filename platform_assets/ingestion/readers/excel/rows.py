"""Turns a sheet's rows into a batch, and finds the rows that its formulas and merged cells show to be no records."""

import re

import polars as pl

from platform_assets.core.wording import listed, quoted
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.excel.cell_text import text_of
from platform_assets.ingestion.readers.excel.sheet import Cell, Row, Sheet
from platform_assets.ingestion.readers.layout.grid import SURPLUS, batch_of, grid_of
from platform_assets.ingestion.readers.layout.header import Header
from platform_assets.ingestion.rejections.errors import TOTALS, RowError
from platform_assets.ingestion.sources.source import ExcelSource
from platform_assets.ingestion.sources.source_columns import fields
from platform_assets.warehouse.schema import Column

_TOTALS_WORD = re.compile(r"tota[la]|\b(sum|summe|soma|suma|somme)\b|gesamt|ergebnis|合計|合计|итог", re.IGNORECASE)
_UNDECLARED = Column("", "text")
_MERGED = "merged_cell"
_SUMS = RowError(
    None,
    None,
    TOTALS,
    "a formula here adds up its own column, so this looks like a totals row. "
    'Label it "Total" to leave it out, or replace the formula by its value to load it',
)


class SheetRows:
    def __init__(self, source: ExcelSource, sheet: Sheet, header: Header) -> None:
        self._sheet, self._header = sheet, header
        self._columns = {header.positions[f.name]: f.column for f in fields(source) if f.name in header.positions}
        self._repeated: set[int] = set()
        self._spanning: set[int] = set()
        self._totals: list[int] = []
        self._has_surplus = False

    def leaves_out(self, row: Row) -> bool:
        """A totals row is certain if its table declares it, or if both its label and its formula say so."""
        number, cells = row
        is_declared = any(
            area.top == number and any(area.left <= at <= area.right for at in self._columns)
            for area in self._sheet.totals
        )
        if is_declared or (self._sums(cells) and self._is_labelled(cells)):
            self._totals.append(number)
            return True
        return False

    def notes(self) -> list[str]:
        notes = ["Cells to the right of the header were left out."] if self._has_surplus else []
        if self._totals:
            notes.append(f"Left out as totals: row {listed([str(number) for number in self._totals])}.")
        if self._repeated:
            notes.append(f"Cells merged down were repeated in each of their rows, in {self._named(self._repeated)}.")
        if self._spanning:
            notes.append(f"Cells merged across filled only their first column, in {self._named(self._spanning)}.")
        return notes

    def batch(self, rows: list[Row], filled: set[int]) -> Batch:
        # Only the columns in use: one stray cell can make a header thousands wide.
        names, columns, since_1904 = self._header.names, self._columns, self._sheet.since_1904
        places = {at: place for place, at in enumerate(sorted(at for at in filled if at < len(names)))}
        texts, typed, surplus, damage = [], [], [], {}
        for number, cells in rows:
            text: list[str | None] = [None] * len(places)
            exact = [False] * len(places)
            beyond = []
            for at, cell in cells.items():
                if at >= len(names):
                    beyond.append(cell.value)
                    continue
                try:
                    text[places[at]], exact[places[at]] = text_of(cell, columns.get(at, _UNDECLARED), since_1904)
                except ValueError as error:
                    text[places[at]] = cell.value
                    if at in columns:
                        damage[number] = RowError(names[at], cell.value, "no_value", str(error))
                if (cell.merged_from or cell.across) and (violation := self._merge_error(at, cells)):
                    damage[number] = violation
            if self._sums(cells):
                damage[number] = _SUMS
            texts.append(text)
            typed.append(exact)
            surplus.append(" | ".join(beyond) or None)
        self._has_surplus = self._has_surplus or any(surplus)
        grid = grid_of(texts, list(places), [number for number, _ in rows]).with_columns(
            pl.Series(SURPLUS, surplus, pl.String)
        )
        return batch_of(grid, self._header, damage, pl.DataFrame(typed, list(map(str, places)), orient="row"))

    def _sums(self, cells: dict[int, Cell]) -> bool:
        return any(cell.sums_column and at in self._columns for at, cell in cells.items())

    def _is_labelled(self, cells: dict[int, Cell]) -> bool:
        return any(_TOTALS_WORD.search(cell.value) for cell in cells.values() if cell.kind == "text")

    def _merge_error(self, at: int, cells: dict[int, Cell]) -> RowError | None:
        cell, name = cells[at], self._header.names[at]
        spanned = [each for each in self._columns if at <= each <= at + cell.across]
        if len(spanned) > 1 and sum(not each.merged_from for each in cells.values()) == 1 and not cell.merged_from:
            return RowError(
                name, cell.value, _MERGED, "this is a title or a note, merged across the columns. Remove it"
            )
        if spanned and spanned != [at]:
            self._spanning.add(at)
        if cell.merged_from and at in self._columns:
            if self._columns[at].kind in ("decimal", "float"):
                advice = "and would count again here. Unmerge it, and give each row its own value"
                return RowError(name, cell.value, _MERGED, f"this is merged down from row {cell.merged_from}, {advice}")
            self._repeated.add(at)
        return None

    def _named(self, positions: set[int]) -> str:
        return listed([quoted(self._header.names[at], 40) for at in sorted(positions)])
