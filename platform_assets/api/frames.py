"""Results as polars frames."""

from collections.abc import Iterable, Sequence
from datetime import time
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.wording import distinct_names

if TYPE_CHECKING:
    import polars as pl

    from platform_assets.metrics.figures import Layout


def frame_of(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> "pl.DataFrame":
    """A column's type follows from all of its values. polars makes NULL of a decimal that does not fit, so that is refused."""
    import polars as pl

    names, rows = distinct_names(columns), [tuple(map(_cell, row)) for row in rows]
    decimals = {}
    for index, name in enumerate(names):
        if any(isinstance(row[index], Decimal) for row in rows):
            decimals[name] = [row[index] for row in rows]
            if any(isinstance(value, Decimal) and not value.is_finite() for value in decimals[name]):
                raise _does_not_fit(name)
    try:
        frame = pl.DataFrame(rows, names, orient="row", infer_schema_length=None)
    except (TypeError, OverflowError, pl.exceptions.PolarsError):
        raise CouldNotRun("polars has no type for a column of this result, such as a map. Cast it to text.") from None
    for name, values in decimals.items():
        if frame[name].to_list() != values:
            raise _does_not_fit(name)
    return frame


def with_types_of(layout: "Layout", frame: "pl.DataFrame") -> "pl.DataFrame":
    """For a metric's columns that have no value to take their type from."""
    import polars as pl

    types: dict[str, Any] = {"date": pl.Date, **dict.fromkeys(layout.dimensions, pl.String)}
    for measure in layout.measures:
        types[measure.name] = pl.Int64 if measure.scale is None else pl.Decimal(scale=measure.scale)
    return frame.cast({name: types[name] for name, kind in frame.schema.items() if kind == pl.Null and name in types})


def _cell(value: Any) -> Any:
    """polars has no type for a UUID, and would drop a time's offset."""
    return str(value) if isinstance(value, UUID) or (isinstance(value, time) and value.tzinfo) else value


def _does_not_fit(column: str) -> CouldNotRun:
    return CouldNotRun(
        f"The values of {column} do not fit one decimal type of 38 digits. Cast it to text, or round it, in the query."
    )
