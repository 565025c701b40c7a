"""From rows under a header to a batch, for the formats that look like a sheet."""

from collections.abc import Mapping, Sequence

import polars as pl

from platform_assets.ingestion.cdc.markers import marked_rows
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.layout.header import Header
from platform_assets.ingestion.rejections.errors import REPEATED_HEADER, RowError

# Beside the header's columns, which a grid names "0", "1" and so on:
LINE = "line"
SURPLUS = "surplus"  # Cells past the header's last column, as one text. Optional.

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


def text_damage(grid: pl.DataFrame, header: Header) -> dict[int, RowError]:
    """Finds damaged rows in a text format, by line: spreadsheet errors, and values under no column name."""
    found = {}
    positions = list(header.positions.values())
    hinted = grid.select(pl.col(list(map(str, positions))).str.starts_with("#").any()).row(0)
    for position, has_hint in zip(positions, hinted, strict=True):
        cell = pl.col(str(position))
        if has_hint:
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

    if grid.select(blank(texts[0]).any()).item():
        keep = grid.select(~pl.all_horizontal(map(blank, texts)) | pl.col(LINE).is_in(list(damage))).to_series()
        grid, typed = grid.filter(keep), None if typed is None else typed.filter(keep)

    found = {field: pl.col(str(position)) for field, position in header.positions.items()}
    repeats = pl.all_horizontal(found[field] == name for field, name in header.names_by_field.items())
    damaged = dict.fromkeys(grid.select(pl.arg_where(repeats)).to_series(), _REPEATED_HEADER) if len(found) > 1 else {}
    if damage:
        damaged |= {at: damage[line] for at, line in enumerate(grid[LINE]) if line in damage}

    def record(at: int) -> dict[str, str | None]:
        row = grid.row(at, named=True)
        cells = {name: row.get(str(position)) for position, name in enumerate(header.names)}
        return cells | ({"(surplus)": row[SURPLUS]} if row.get(SURPLUS) is not None else {})

    cells = grid.select(**{field: pl.when(column != "").then(column) for field, column in found.items()})
    markers = {name: grid[str(at)] for name, at in header.markers.items() if str(at) in grid.columns}
    typed = None if typed is None else typed.select(**found)
    marked = marked_rows(markers, grid[LINE], damaged)
    return Batch(cells, grid[LINE], header.names_by_field, record, damaged, typed, marked=marked)
