"""Merged cells. A workbook stores the value once, in the top left cell, and shows it over the whole area."""

from collections.abc import Callable, Iterable, Iterator

from platform_assets.core import limits
from platform_assets.ingestion.readers.excel.sheet import Area, Cell, Row
from platform_assets.ingestion.rejections.errors import FileError


def bounded(areas: Iterable[Area]) -> list[Area]:
    """The areas from the bottom up."""
    found = []
    for area in areas:
        found.append(area)
        if len(found) > limits.MERGED_AREAS:
            raise FileError(f"a sheet has more than {limits.MERGED_AREAS:,} merged areas. Unmerge them, or send CSV.")
    return sorted(found, reverse=True)


def with_merges(rows: Callable[[], Iterator[Row]], areas: Callable[[], list[Area]]) -> Iterator[Row]:
    """For formats that list the areas apart: marks each first cell, and drops what is hidden under the others."""
    waiting = areas().copy()
    covering: dict[int, Area] = {}
    for number, cells in rows():
        while waiting and waiting[-1].top <= number:
            area = waiting.pop()
            covering |= dict.fromkeys(range(area.left, min(area.right + 1, limits.COLUMNS)), area)
        for at in covering.keys() & cells.keys() if covering else ():
            area = covering[at]
            if number > area.bottom:
                del covering[at]
            elif (number, at) == (area.top, area.left):
                cells[at] = cells[at]._replace(down=area.bottom - area.top, across=area.right - area.left)
            else:
                del cells[at]
        yield number, cells


def filled_down(rows: Iterator[Row]) -> Iterator[Row]:
    """Repeats a merged cell in the rows under it. A row with no cell of its own only makes the one above taller."""
    above: dict[int, Cell] = {}
    for number, cells in rows:
        if above and cells:
            above = {at: cell for at, cell in above.items() if number <= cell.merged_from + cell.down}
            cells = dict(sorted((cells | above).items()))
        for at, cell in cells.items():
            if cell.down and not cell.merged_from:
                above[at] = cell._replace(merged_from=number, sums_column=False)
        yield number, cells
