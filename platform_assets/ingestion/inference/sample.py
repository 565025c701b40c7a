"""Reads a file that has no source yet, every column as text, and finds its types and its grain."""

import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import Field, create_model

from platform_assets.core import limits
from platform_assets.core.errors import ConfigError
from platform_assets.core.models import TableModel
from platform_assets.ingestion.inference.types import Guess, guess_type
from platform_assets.ingestion.problems import TOTALS, FileFault
from platform_assets.ingestion.readers import classes_by_suffix, reader_for
from platform_assets.ingestion.readers.opening import suffix_of
from platform_assets.ingestion.readers.totals import without_totals
from platform_assets.ingestion.sources import SheetSource, Source
from platform_assets.storage.parquet import scan

_TAKEN = {"str", "int", "float", "bool", "list", "dt"}  # The class's annotations need these names.
_KEY_LIKE = re.compile(r"(^|_)(id|key|no|number|code|sku|uuid|ref)(_|$)")


@dataclass(frozen=True)
class Found:
    name: str
    header: str
    guess: Guess
    optional: bool


@dataclass(frozen=True)
class Sample:
    kind: type[Source]
    options: dict[str, Any]
    columns: list[Found]
    grain: list[str]  # Empty if no few columns tell the rows apart.


def snake_case(text: str) -> str:
    plain = (
        unicodedata.normalize("NFKD", text.replace("%", " percent ").replace("#", " number "))
        .encode("ascii", "ignore")
        .decode()
    )
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", plain).lower()).strip("_")


def _field_names(headers: Iterable[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for number, header in enumerate(headers, 1):
        name = snake_case(header)[:55] or f"column_{number}"
        name = f"column_{name}" if name[0].isdigit() else name
        if keyword.iskeyword(name) or name in _TAKEN or hasattr(TableModel, name):
            name += "_"
        names[f"{name}_{number}" if name in names else name] = header
    return names


def read_sample(path: Path, options: dict[str, Any], scratch: Path) -> Sample:
    """Raises FileFault."""
    classes = classes_by_suffix()
    if not (kind := classes.get(suffix_of(path))):
        raise ConfigError(f"{path.name} does not end in any of {', '.join(classes)}, so its format is not known.")
    if unfit := options.keys() - kind.model_fields.keys():
        raise ConfigError(f"A {kind.__name__} has no {unfit.pop()}.")

    def source(**model: Any) -> Source:
        row = create_model("Row", __base__=TableModel, **model)
        return kind(file_pattern="*", source_model=row, table_name="sample", grain=[next(iter(model))], **options)

    layout = reader_for(source(unknown_=str), path).layout()
    options = layout.options | options
    headers = [name.strip() for name in layout.names if name.strip()]
    if len(headers) > limits.INFERRED_COLUMNS:
        raise FileFault(
            f"a source can be inferred for up to {limits.INFERRED_COLUMNS:,} columns. "
            "Give a sample with only those that are needed."
        )
    if twice := [name for name, times in Counter(headers).items() if times > 1]:
        raise FileFault(f"two columns are named {twice[0]}. Rename one of them.")
    if not (names := _field_names(headers)):
        raise FileFault("no column was found. Check that the file has a header and rows.")
    model = {
        name: (list[Any] | None if h in layout.lists else str | None, Field(None, alias=h)) for name, h in names.items()
    }
    reader = reader_for(source(**model), path)
    rows = _spooled(reader.batches(), list(names), scratch, options if issubclass(kind, SheetSource) else None)
    count, columns, distinct = rows.select(pl.len()).collect().item(), [], {}
    for name, header in names.items():
        cells = rows.select(text=name, typed=f"_typed_{name}", line="_line").filter(
            pl.col("text").str.strip_chars() != ""
        )
        values = cells.group_by("text", "typed").agg(pl.col("line").min(), times=pl.len()).sort("line").collect()
        guess = (
            Guess("list[Any]")
            if header in layout.lists
            else guess_type(name, values.drop("times"), reader.likely_point)
        )
        columns.append(Found(name, header, guess, optional=values["times"].sum() < count))
        distinct[name] = len(values)
    return Sample(kind, options, columns, _grain(rows, columns, distinct, count))


def _spooled(
    batches: Iterable[Any], names: list[str], scratch: Path, sheet_options: dict[str, Any] | None
) -> pl.LazyFrame:
    """The undamaged rows on disk, so that memory holds one column at a time. A totals row is added to the options."""
    schema = {**dict.fromkeys(names, pl.String), **{f"_typed_{name}": pl.Boolean for name in names}, "_line": pl.Int64}
    parts = [pl.LazyFrame(schema=schema)]
    for number, batch in enumerate(batches):
        if sheet_options is not None:
            batch, _ = without_totals(batch, None)
            if labels := [each.column_value for each in batch.damage.values() if each.error_type == TOTALS]:
                sheet_options[TOTALS] = labels[0]
        typed = {f"_typed_{name}": pl.lit(False) if batch.typed is None else batch.typed[name] for name in names}
        rows = batch.cells.select(names).with_columns(**typed, _line=batch.lines)
        rows.filter(~pl.int_range(pl.len()).is_in(list(batch.damage))).write_parquet(scratch / f"{number}.parquet")
        parts.append(scan(scratch / f"{number}.parquet"))
    return pl.concat(parts)


def _grain(rows: pl.LazyFrame, columns: list[Found], distinct: dict[str, int], count: int) -> list[str]:
    """Columns that look like keys come first, alone or together: in a small sample, any name or amount is unique."""
    fit = [
        c.name
        for c in columns
        if not c.optional
        and c.guess.annotation in ("str", "int", "EmailStr", "dt.date", "dt.datetime", "AwareDatetime")
    ]
    keys = [name for name in fit if _KEY_LIKE.search(name)][:4]
    others = [name for name in fit if name not in keys][:6]
    choices = [
        *(choice for size in (1, 2, 3) for choice in combinations(keys, size)),
        *((key, other) for key in keys for other in others),
        *(choice for size in (1, 2, 3) for choice in combinations(others, size)),
    ]
    for choice in choices:
        unique = distinct[choice[0]] if len(choice) == 1 else rows.select(pl.struct(choice).n_unique()).collect().item()
        if unique == count:
            return list(choice)
    return []
