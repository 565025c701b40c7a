"""Which columns of a sample identify its rows.

In a small sample any column can be unique by chance, and a wrong grain silently overwrites rows. So a grain also
needs a name that says it is the key.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import polars as pl

from platform_assets.ingestion.inference.columns import holds, is_filled
from platform_assets.ingestion.inference.proposal import InferredColumn, ProposedMode

# From this many rows on, the first column that is named like any key, and never repeats, is taken for this table's.
CONVINCING_ROWS = 20

_KEY_WORDS = "id|key|pk|no|nr|num|number|code|sku|uuid|guid|ref"
_KEY_LIKE = re.compile(rf"(^|_)({_KEY_WORDS})(_|$)")
_OWN_KEY = re.compile(rf"((row|record|fivetran)_)?({_KEY_WORDS})")
_LINE_NUMBER = re.compile(rf"(^|_)line(_({_KEY_WORDS}))?$|(^|_)item_(no|nr|num|number)$")


def mode_for_rows(rows: pl.LazyFrame, columns: Sequence[InferredColumn], table: str) -> ProposedMode:
    """For a file that is no change feed: a grain, or else append."""

    def is_unique(choice: list[str]) -> bool:
        return len(choice) < len(columns) and holds(rows, pl.struct(choice).n_unique() == pl.len())

    candidates = [column.name for column in columns if column.could_be_key]
    choices = _own_keys(candidates, table) + _numbered_lines(candidates)
    first_key = _key_like([column.name for column in columns])[:1]
    if first_key and first_key[0] in candidates and holds(rows, pl.len() >= CONVINCING_ROWS):
        choices.append(first_key)
    if grain := next(filter(is_unique, choices), None):
        return ProposedMode(grain, "unique in the sample; check that it identifies a row")
    comment = "no key in sight, so every row is added"
    if unique := next(filter(is_unique, _combinations(candidates)), None):
        comment += f"; if {' and '.join(unique)} is unique by more than chance, make it the grain instead"
    return ProposedMode([], comment)


def grain_of_events(
    events: pl.LazyFrame, columns: Sequence[InferredColumn], table: str, fits: Callable[[list[str]], bool]
) -> list[str]:
    """A key repeats among events, so `fits` says whether they allow one. Empty if no column is always filled."""
    filled_in_rows = [column.name for column in columns if column.could_be_key]
    candidates = [name for name in filled_in_rows if holds(events, is_filled(name).all())]
    own = _own_keys(candidates, table)
    if own and _OWN_KEY.fullmatch(own[0][0]) and own[0][0].endswith("id"):
        return own[0]
    choices = [*own, *_numbered_lines(candidates)]
    if 0 < len(candidates) < len(filled_in_rows) and candidates == _key_like(candidates):
        choices.append(candidates)  # The deletes carry only the key.
    choices += _combinations(candidates)
    return next(filter(fits, choices), choices[0] if choices else [])


def inserts_each_key_once(events: pl.LazyFrame, op: str, key: list[str]) -> bool:
    """Whether each key is inserted at most once, plus once more for each of its deletes."""
    code = pl.col(op).str.strip_chars().str.to_lowercase()
    surplus = code.is_in(["i", "c", "r"]).sum().cast(pl.Int64) - (code == "d").sum().cast(pl.Int64)
    return holds(events.group_by(key).agg(_inserts=surplus), (pl.col("_inserts") <= 1).all())


def has_key_name(grain: Sequence[str]) -> bool:
    return bool(_key_like(grain))


def _key_like(names: Sequence[str]) -> list[str]:
    return [name for name in names if _KEY_LIKE.search(name)][:4]


def _own_keys(names: Sequence[str], table: str) -> list[list[str]]:
    """The columns that are named as this table's key, such as `id`, or `order_id` in `orders`."""
    singulars = {table, table.removesuffix("s"), table.removesuffix("es"), re.sub("ies$", "y", table)}

    def names_the_table(name: str) -> bool:
        thing, _, word = name.rpartition("_")
        return bool(_OWN_KEY.fullmatch(word)) and any(f"_{each}".endswith(f"_{thing}") for each in singulars)

    # A bare `code` or `number` further along is as likely to be a product's or a house's.
    own = [name for name in names if _OWN_KEY.fullmatch(name) and (name.endswith("id") or name == names[0])]
    return [[name] for name in own + list(filter(names_the_table, names))]


def _numbered_lines(names: Sequence[str]) -> list[list[str]]:
    """Pairs such as an order's id and the number of a line in it."""
    numbers = [name for name in names if _LINE_NUMBER.search(name)]
    return [[parent, number] for number in numbers for parent in _key_like(names) if parent not in numbers]


def _combinations(names: Sequence[str]) -> Iterator[list[str]]:
    """A few columns at a time, those that are named like keys first."""
    keys = _key_like(names)
    others = [name for name in names if name not in keys][:6]
    for size in (1, 2, 3):
        yield from map(list, combinations(keys, size))
    yield from ([key, other] for key in keys for other in others)
    yield from ([other] for other in others)
