"""A sample's columns: their names as fields, their text on disk, and their types."""

import keyword
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from platform_assets.core.models import TableModel
from platform_assets.ingestion.inference.agreement import agreed
from platform_assets.ingestion.inference.options import NULL_WORDS, Options
from platform_assets.ingestion.inference.proposal import InferredColumn
from platform_assets.ingestion.inference.types import Guess, guess_type, guess_with_options
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.storage.parquet import scan

_TEXTS = ("str", "EmailStr")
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
    return [
        _column(rows, name, header, lists, partial(guess_type, likely_point=likely_point, known={}))
        for name, header in names.items()
    ]


def describe_with_options(
    rows: pl.LazyFrame, names: Mapping[str, str], lists: Collection[str], likely_point: bool, given: Options
) -> tuple[list[InferredColumn], Options]:
    """Also returns the source's options: those given, and those that the columns need or prove."""

    def described(name: str, null_words: Sequence[str]) -> InferredColumn:
        guess = partial(guess_with_options, likely_point=likely_point, known=given)
        return _column(rows, name, names[name], lists, guess, null_words)

    words = {name: _null_words(rows, name) for name in names}
    columns = {name: described(name, words[name]) for name in names}
    in_text = {word for name in names if columns[name].guess.annotation in _TEXTS for word in words[name]}
    # Among text, NA may be Namibia, and the option would empty it there too.
    null_values = {word for found in words.values() for word in found if word not in in_text or word == "\\N"}
    null_values |= {"NULL"} & {
        word for name in names if columns[name].guess.annotation not in _TEXTS for word in words[name]
    }
    words = {name: [word for word in found if word in null_values] for name, found in words.items()}
    if in_text - null_values:
        columns = {name: described(name, words[name]) for name in names}
    if null_values:
        given = {"null_values": sorted(null_values)} | given
    return agreed(list(columns.values()), given)


def _null_words(rows: pl.LazyFrame, name: str) -> list[str]:
    text = pl.col(name).str.strip_chars()
    return rows.select(text.filter(text.is_in(NULL_WORDS)).unique()).collect()[name].to_list()


def _column(
    rows: pl.LazyFrame,
    name: str,
    header: str,
    lists: Collection[str],
    guess: Callable[[str, pl.DataFrame], Guess],
    null_words: Sequence[str] = (),
) -> InferredColumn:
    has_value = is_filled(name) & ~pl.col(name).str.strip_chars().is_in(list(null_words))
    cells = rows.filter(has_value).select(text=name, typed=f"_typed_{name}", line=LINE)
    values = cells.group_by("text", "typed").agg(pl.col("line").min(), times=pl.len()).sort("line").collect()
    optional = values["times"].sum() < rows.select(pl.len()).collect().item()
    return InferredColumn(
        name, header, Guess("list[Any]") if header in lists else guess(name, values.drop("times")), optional
    )
