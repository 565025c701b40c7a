"""Results as polars frames."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.wording import distinct_names

if TYPE_CHECKING:
    import polars as pl


def frame_of(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> "pl.DataFrame":
    """A column's type follows from all of its values. polars makes NULL of a decimal that does not fit, so that is refused."""
    import polars as pl

    names, rows = distinct_names(columns), list(rows)
    decimals = {}
    for index, name in enumerate(names):
        if any(isinstance(row[index], Decimal) for row in rows):
            decimals[name] = [row[index] for row in rows]
            if any(isinstance(value, Decimal) and not value.is_finite() for value in decimals[name]):
                raise _does_not_fit(name)
    frame = pl.DataFrame(rows, names, orient="row", infer_schema_length=None)
    for name, values in decimals.items():
        if frame[name].to_list() != values:
            raise _does_not_fit(name)
    return frame


def _does_not_fit(column: str) -> CouldNotRun:
    return CouldNotRun(
        f"The values of {column} do not fit one decimal type of 38 digits. Cast it to text, or round it, in the query."
    )
