"""From rows under a header to a batch, for the formats that look like a sheet."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import polars as pl

from platform_assets.ingestion.cdc.markers import marked_rows
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.cells import empty_as_null, may_have_blanks
from platform_assets.ingestion.readers.layout.header import Header
from platform_assets.ingestion.rejections.errors import REPEATED_HEADER, RowError

# Beside the header's columns, which a grid names "0", "1" and so on:
LINE = "line"
SURPLUS = "surplus"  # Cells past the header's last column, as one text. Optional.

EXPORT_ID = "_dlq_id"  # A file with this column is a DLQ export, whatever its source's layout.

SPREADSHEET_ERROR = "this is a spreadsheet error. Correct the formula, or type the value"

# Not #N/A, which people also type to mean "not applicable".
_SPREADSHEET_ERRORS = ["#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"]
_UNNAMED = RowError(
    None,
    None,
    "row_too_wide",
    "a value lies past the header's last name. Name its column, or put quotes around a value that holds the separator",
)
_REPEATED_HEADER = RowError(None, None, REPEATED_HEADER, "this row repeats the header. Remove it")


def grid_of(rows: Sequence[Sequence[str | None]], positions: Sequence[int], lines: Sequence[int]) -> pl.DataFrame:
    """Every row has a cell for each position. A column that is empty, and no field's, may be left out."""
    columns = zip(*rows, strict=True)
    grid = pl.DataFrame([pl.Series(str(at), column, pl.String) for at, column in zip(positions, columns, strict=True)])
    return grid.with_columns(pl.Series(LINE, lines, pl.Int64))


def text_damage(grid: pl.DataFrame, header: Header, has_hash: bool = True) -> dict[int, RowError]:
    """Finds damaged rows in a text format, by line: spreadsheet errors, and values under no column name."""
    found = {}
    for position in header.positions.values():
        if has_hash and grid[str(position)].str.starts_with("#").any():
            cell = pl.col(str(position))
            for line, text in grid.filter(cell.is_in(_SPREADSHEET_ERRORS)).select(LINE, cell).iter_rows():
                found[line] = RowError(header.names[position], text, "no_value", SPREADSHEET_ERROR)
    if header.named < len(header.names):
        beyond = (pl.col(str(position)).str.strip_chars() != "" for position in range(header.named, len(header.names)))
        found |= dict.fromkeys(grid.filter(pl.any_horizontal(beyond))[LINE], _UNNAMED)
    return found


def batch_of(
    grid: pl.DataFrame, header: Header, damage: Mapping[int, RowError], typed: pl.DataFrame | None = None
) -> Batch:
    """Drops empty rows. `damage` is by line; `typed` has the grid's shape."""
    texts = [name for name in grid.columns if name != LINE]

    def blank(name: str) -> pl.Expr:
        return pl.col(name).str.strip_chars().fill_null("") == ""

    first = grid[texts[0]]
    if first.has_nulls() or (may_have_blanks(first) and grid.select(blank(texts[0]).any()).item()):
        keep = grid.select(~pl.all_horizontal(map(blank, texts)) | pl.col(LINE).is_in(list(damage))).to_series()
        grid, typed = grid.filter(keep), None if typed is None else typed.filter(keep)

    found = {field: str(position) for field, position in header.positions.items()}
    damaged = dict.fromkeys(_repeated_headers(grid, header), _REPEATED_HEADER)
    if damage:
        damaged |= {at: damage[line] for at, line in enumerate(grid[LINE]) if line in damage}

    def record(at: int) -> dict[str, str | None]:
        row = grid.row(at, named=True)
        cells = {name: row.get(str(position)) for position, name in enumerate(header.names)}
        return cells | ({"(surplus)": row[SURPLUS]} if row.get(SURPLUS) is not None else {})

    cells = pl.DataFrame({field: empty_as_null(grid[position]) for field, position in found.items()})
    markers = {name: grid[str(at)] for name, at in header.markers.items() if str(at) in grid.columns}
    typed = None if typed is None else typed.select(**found)
    marked = marked_rows(markers, grid[LINE], damaged)
    return Batch(cells, grid[LINE], header.names_by_field, record, damaged, typed, marked=marked, grid=grid.drop(LINE))


def _repeated_headers(grid: pl.DataFrame, header: Header) -> list[int]:
    """The rows that have the header's names, in any letter case."""
    names = {str(at): header.names[at] for at in header.positions.values()}
    if len(names) < 2:
        return []
    column, name = next(iter(names.items()))
    if name[:1].isalpha() and not (grid[column] >= "A").any() and not may_have_blanks(grid[column]):
        return []  # Each cell starts with a digit or a sign.
    # Comparing lengths is quick, and rules out most rows before any text is copied.
    rows = grid.select(list(names)).with_row_index()
    alike = rows.filter(pl.col(column).str.len_bytes().is_between(len(name.encode()), len(name.encode()) + 3))
    alike = alike.filter(
        pl.col(column).str.contains_any([name, name.lower(), name.upper()], ascii_case_insensitive=True)
    )
    if alike.is_empty():
        return []
    same = (pl.col(at).str.strip_chars(" \ufeff").str.to_lowercase() == name.lower() for at, name in names.items())
    return alike.filter(*same)["index"].to_list()


def filled_cells(batch: Batch, at: int) -> list[str]:
    return [cell.strip() for cell in batch.record(at).values() if cell and cell.strip()]


def leading_columns(batch: Batch, count: int) -> list[pl.Series]:
    columns = batch.cells if batch.grid is None else batch.grid
    return [columns.to_series(at) for at in range(min(count, columns.width))]


def with_damage(batch: Batch, damage: Mapping[int, RowError]) -> Batch:
    return replace(batch, damage={**batch.damage, **damage}) if damage else batch


def without_rows(batch: Batch, positions: Collection[int]) -> Batch:
    if not positions:
        return batch
    kept = pl.int_range(len(batch.lines), eager=True)
    kept = kept.filter(~kept.is_in(list(positions)))
    return replace(
        batch,
        cells=batch.cells[kept],
        lines=batch.lines.gather(kept),
        record=lambda at: batch.record(kept[at]),
        damage={new: batch.damage[old] for new, old in enumerate(kept) if old in batch.damage},
        typed=None if batch.typed is None else batch.typed[kept],
        grid=None if batch.grid is None else batch.grid[kept],
    )
