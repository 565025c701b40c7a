"""The base of every row model, and the type of money."""

from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Money = Annotated[Decimal, Field(max_digits=18, decimal_places=2)]


class TableModel(BaseModel):
    """One row of a file. A column is taken by its field's name or alias."""

    model_config = ConfigDict(validate_by_name=True, validate_by_alias=True)
