"""Which of a metric's figures a reader asks for, and the exact amounts that they get."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from pydantic import PlainSerializer

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import identifier, literal
from platform_assets.core.wording import listed, quoted
from platform_assets.metrics.figures import UNKNOWN, Amount

PAGE_ROWS = 100

# In JSON it is text with no exponent, since a reader may take a number for a float.
Exact = Annotated[Amount, PlainSerializer(lambda amount: f"{Decimal(amount):f}", return_type=str, when_used="json")]
Amounts = dict[str, Exact | None]  # By measure. None where nothing is published.


@dataclass(frozen=True)
class Paging:
    page: int
    rows: int  # On all pages.
    page_rows: int = PAGE_ROWS

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.page_rows

    @property
    def has_more(self) -> bool:
        return self.offset + self.page_rows < self.rows


def parse_filters(where: Sequence[str], dimensions: Sequence[str]) -> dict[str, str]:
    """Each of `where` is like `country=BR`."""
    filters = {}
    for text in where:
        names = [name for name in dimensions if text.startswith(f"{name}=")]
        if not names:
            known = listed(dimensions) or "none"
            raise ConfigError(f"The filter {quoted(text)} is not like dimension=value. The dimensions are: {known}.")
        name = max(names, key=len)
        filters[name] = text[len(name) + 1 :]
    return filters


def filter_sql(filters: Mapping[str, str], columns: Sequence[str], prefix: str = "") -> tuple[str, list[object]]:
    """A test and its parameters. Rows from before a dimension existed are `unknown` in it, as they are in gold."""
    values = (identifier(prefix + name) if prefix + name in columns else "null" for name in filters)
    tests = [f"coalesce({value}, {literal(UNKNOWN)}) = ?" for value in values]
    return " and ".join(["true", *tests]), [*filters.values()]
