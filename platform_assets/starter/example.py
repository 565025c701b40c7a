"""The source that a project shows until it declares one of its own."""

from datetime import date
from pathlib import Path

from pydantic import Field

from platform_assets.core.models import Money, TableModel
from platform_assets.ingestion.sources.source import ExcelSource


class Expense(TableModel):
    expense_id: int = Field(alias="Expense ID")
    cost_centre: str = Field(alias="Cost centre", max_length=20)
    amount: Money = Field(alias="Amount", gt=0)
    spent_on: date = Field(alias="Spent on")


EXAMPLE = ExcelSource(
    file_pattern="example_expenses*.xlsx",
    source_model=Expense,
    table_name="example_expenses",
    grain=["expense_id"],
    validation_error_threshold=0.25,
)


_METRIC = """\
query: select expense_id, spent_on, cost_centre, amount as spent, 1 as expenses from example_expenses
key: expense_id
date: spent_on
dimensions: [cost_centre]
measures: [spent, expenses]
start_date: 2026-01-01
"""


def write_metric(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    path = folder / "example_spending.yml"
    path.write_text(_METRIC, encoding="utf-8")
    return path


def write_sample(folder: Path) -> None:
    """A workbook as a person would keep it: a title, codes with leading zeros, and one cell that is no amount."""
    import xlsxwriter

    rows = [
        ["Expenses, January"],
        [],
        ["Expense ID", "Cost centre", "Amount", "Spent on"],
        [1, "0042", 1250, date(2026, 1, 25)],
        [2, "0042", 89.9, date(2026, 1, 3)],
        [3, "0107", "see receipt", date(2026, 1, 12)],
        [4, "0107", 410.35, "28/01/2026"],
    ]
    with xlsxwriter.Workbook(folder / "example_expenses.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
