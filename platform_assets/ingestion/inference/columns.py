"""A sample's columns: their names as fields, their text on disk, and their types."""

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import polars as pl

from platform_assets.core.models import TableModel
from platform_assets.ingestion.inference.proposal import InferredColumn
from platform_assets.ingestion.inference.types import Guess, guess_type
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.storage.parquet import scan

_TAKEN = {"str", "int", "float", "bool", "list", "dict", "dt"}  # The class's annotations need these names.


def snake_case(text: str) -> str:
    plain = (
        unicodedata.normalize("NFKD", text.replace("%", " percent ").replace("#", " number "))
        .encode("ascii", "ignore")
        .decode()
    )
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", plain).lower()).strip("_")


def field_names(headers: Iterable[str], wrapper: str = "") -> dict[str, str]:
    """Makes a field name for each header, and returns the headers by field.

    The prefix `wrapper` is left out of names.
    """
    names: dict[str, str] = {}
    for number, header in enumerate(headers, 1):
        name = snake_case(header.removeprefix(wrapper))[:55] or f"column_{number}"
        name = f"column_{name}" if name[0].isdigit() else name
        if keyword.iskeyword(name) or name in _TAKEN or hasattr(TableModel, name):
            name += "_"
        names[f"{name}_{number}" if name in names else name] = header
    return names


def spool(batches: Iterable[Batch], names: list[str], scratch: Path) -> pl.LazyFrame:
    """Writes the undamaged rows to disk, so that memory need hold only one column at a time."""
    schema = {**dict.fromkeys(names, pl.String), **{f"_typed_{name}": pl.Boolean for name in names}, LINE: pl.Int64}
    parts = [pl.LazyFrame(schema=schema)]
    for number, batch in enumerate(batches):
        typed = {f"_typed_{name}": pl.lit(False) if batch.typed is None else batch.typed[name] for name in names}
        rows = batch.cells.select(names).with_columns(**typed, **{LINE: batch.lines})
        rows.filter(~pl.int_range(pl.len()).is_in(list(batch.damage))).write_parquet(scratch / f"{number}.parquet")
        parts.append(scan(scratch / f"{number}.parquet"))
    return pl.concat(parts)


def is_filled(name: str) -> pl.Expr:
    return pl.col(name).str.strip_chars().fill_null("") != ""


def holds(rows: pl.LazyFrame, test: pl.Expr) -> bool:
    return bool(rows.select(test).collect().item())


def describe(
    rows: pl.LazyFrame, names: Mapping[str, str], lists: Collection[str], likely_point: bool
) -> list[InferredColumn]:
    count, columns = rows.select(pl.len()).collect().item(), []
    for name, header in names.items():
        cells = rows.filter(is_filled(name)).select(text=name, typed=f"_typed_{name}", line=LINE)
        values = cells.group_by("text", "typed").agg(pl.col("line").min(), times=pl.len()).sort("line").collect()
        guess = Guess("list[Any]") if header in lists else guess_type(name, values.drop("times"), likely_point)
        columns.append(InferredColumn(name, header, guess, optional=values["times"].sum() < count))
    return columns
