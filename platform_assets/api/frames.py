"""Results as polars frames."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from platform_assets.core.wording import distinct_names

if TYPE_CHECKING:
    import polars as pl


def frame_of(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> "pl.DataFrame":
    """A column's type follows from all of its values, so none is cut to fit the first few."""
    import polars as pl

    return pl.DataFrame(list(rows), distinct_names(columns), orient="row", infer_schema_length=None)
