"""A table of figures as a workbook or a CSV file, in which text stays text and no amount is rounded."""

import csv
import io
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cache

from fastapi import Response

from platform_assets.core import limits
from platform_assets.ingestion.dlq.exports import escaped_cell
from platform_assets.services.metrics.periods import FigureTable
from platform_assets.web.refusals import Refusal

Cell = str | date | Decimal | int | None

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_SPREADSHEET_DIGITS = 15


def as_file(table: FigureTable, form: str) -> Response:
    if table.paging.has_more:
        raise Refusal(
            422,
            f"That is {table.paging.rows:,} rows, and a download holds up to {limits.DOWNLOAD_ROWS:,}. "
            "Choose fewer days or dimensions, or a longer period.",
        )
    days = f"_{table.total.first}_{table.total.last}" if table.total else ""
    headers = {"Content-Disposition": f'attachment; filename="{table.metric}{days}.{form}"'}
    if form == "csv":
        return Response(_csv(_rows(table)), headers=headers, media_type="text/csv")
    return Response(_workbook(_rows(table)), headers=headers, media_type=_XLSX)


def _rows(table: FigureTable) -> Iterator[list[Cell]]:
    """A filtered dimension gets a column too, so that the file cannot be taken for the whole."""
    dimensions = [name for name in table.dimensions if name in table.split or name in table.filters]
    yield ["date", *dimensions, *table.measures, "status", "concerns", "restated_days", "partial_period"]
    spans = {span.date: span for span in table.periods}
    for row in sorted(table.rows, key=lambda row: (row.date, *row.dimensions.values())):
        span, values = spans[row.date], table.filters | row.dimensions
        concerns = ", ".join(dict.fromkeys(table.concerns[at].title for at in span.trust.concerns))
        marks: list[Cell] = [
            span.trust.status,
            concerns or None,
            span.restated_days,
            "yes" if span.is_partial else "no",
        ]
        yield [row.date, *map(values.get, dimensions), *row.amounts.values(), *marks]


def _csv(rows: Iterator[list[Cell]]) -> bytes:
    def text(cell: Cell) -> object:
        if isinstance(cell, str):
            return escaped_cell(cell)
        return f"{cell:f}" if isinstance(cell, Decimal) else cell

    file = io.StringIO()
    csv.writer(file).writerows(map(text, row) for row in rows)
    return file.getvalue().encode("utf-8-sig")


def _workbook(rows: Iterator[list[Cell]]) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("Figures")
        style = cache(lambda pattern: book.add_format({"num_format": pattern}))
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows):
            if not number:
                sheet.set_column(0, len(row) - 1, 18)
            for at, cell in enumerate(row):
                if isinstance(cell, date):
                    sheet.write_datetime(number, at, cell, style("yyyy-mm-dd"))
                elif isinstance(cell, str):
                    if sheet.write_string(number, at, cell, style("@")):
                        raise Refusal(422, "A value is too long for a workbook's cell. Download the CSV file.")
                elif cell is not None:
                    exact = f"{Decimal(cell):f}"
                    if (
                        len(exact.replace(".", "").strip("-0")) > _SPREADSHEET_DIGITS
                    ):  # As a number it would be rounded.
                        sheet.write_string(number, at, exact, style("@"))
                    else:
                        places = len(exact.partition(".")[2])
                        sheet.write_number(number, at, cell, style(f"#,##0.{'0' * places}".rstrip(".")))
    return file.getvalue()
