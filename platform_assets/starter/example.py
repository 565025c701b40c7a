"""The source that a project shows until it declares one of its own."""

from datetime import date

from pydantic import Field

from platform_assets.core.models import Money, TableModel
from platform_assets.ingestion.sources import CSVSource


class Expense(TableModel):
    expense_id: int = Field(alias="Expense ID")
    cost_centre: str = Field(alias="Cost centre", max_length=20)
    amount: Money = Field(alias="Amount", gt=0)
    spent_on: date = Field(alias="Spent on")


EXAMPLE = CSVSource(
    file_pattern="example_expenses*.csv",
    source_model=Expense,
    table_name="example_expenses",
    grain=["expense_id"],
    validation_error_threshold=0.25,
)
