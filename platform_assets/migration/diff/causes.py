"""Groups differences by what was done to the values. No model is asked."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from platform_assets.core.queries import query
from platform_assets.core.wording import quoted

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison

# A cause whose detail is another in nearly every row, such as a shift by any number of hours, explains nothing.
_LEAST_SHARE = 0.1
_SHORTEST_RANGE, _MOST_RANGES = 3, 5

# By kind: what happened, and what to do. `{}` is its detail.
_WORDS = {
    "defaulted": ("NULL was turned into {}", "Remove the default, or the coalesce in the load, and copy again."),
    "nulled": (
        "Values were turned into NULL",
        "Look for values that the load failed to convert, or a column that it left out.",
    ),
    "trimmed": ("A {} space was trimmed", "Turn trimming off in the load, or trim the source too."),
    "padded": ("Spaces were added", "Look for a char(n) column on the way."),
    "recased": ("Letter case was changed", "Look for upper() or lower() in the load."),
    "re-encoded": ("Text was re-encoded: {}", "Make the load's connections and the target's columns all UTF-8."),
    "truncated": ("Text was truncated at {} characters", "Widen the column, and copy again."),
    "shifted": ("Times were shifted by {} hours", "Set both of the load's sessions to UTC, and copy again."),
    "time cut": (
        "Times were cut to {}",
        "Check the column's precision and the load's format for times, and copy again.",
    ),
    "rounded": (
        "Numbers were rounded to {} decimal places",
        "Check the column's scale and any rounding in the load, and copy again.",
    ),
    "floated": ("Numbers lost digits, as in a float", "Carry them as decimals or as text, and copy again."),
    "scaled": ("Numbers were multiplied by {}", "Correct the unit, or declare it as a unit_conversion."),
    "key range": ("Every key from {} is missing", "A batch of the load failed or never ran. Copy that range again."),
    "missing": (
        "Rows are missing, in no range of keys",
        "Look for a filter in the load, or rows that the target refused.",
    ),
    "extra": ("Rows are in the target alone", "Look for deletes that were not carried over, or writes to the target."),
    "duplicate": ("Rows were written more than once", "Make the load safe to repeat, with a unique key."),
    "unexplained": ("Values differ in no known way", "Read those cells with `differences`."),
}
# Their details are values from rows.
_QUOTING_ROWS = ("defaulted", "key range")


class Cause(BaseModel):
    kind: str
    detail: str = ""
    column: str | None = None
    count: int

    @property
    def description(self) -> str:
        return _WORDS[self.kind][0].format(quoted(self.detail) if self.kind == "defaulted" else self.detail)

    @property
    def without_values(self) -> str:
        return self.kind if self.kind in _QUOTING_ROWS else self.description

    @property
    def rule(self) -> str:
        """The one whose finding it explains."""
        return "cell_values" if self.column else f"{self.kind.replace('key range', 'missing')}_rows"

    @property
    def advice(self) -> str:
        return _WORDS[self.kind][1]


def find(table: "Comparison") -> list[Cause]:
    causes = []
    for (kind, column), (count, _) in table.counts.items():
        if kind == "changed":
            form = next(pair.form for pair in table.pairing.pairs if pair.name == column)
            found = table.ask(query("checks/causes"), column, form, count * _LEAST_SHARE)
            explained = [Cause(kind=cause, detail=detail, column=column, count=n) for cause, detail, n in found]
        else:
            explained = _ranges(table) if kind == "missing" and table.pairing.key else []
        rest = count - sum(each.count for each in explained)
        causes += [
            *explained,
            *[Cause(kind=kind.replace("changed", "unexplained"), column=column, count=rest)] * bool(rest),
        ]
    return causes


def _ranges(table: "Comparison") -> list[Cause]:
    """Runs of missing rows that are neighbours in the source."""
    key, missing = table.pairing.key, "select key_parts from differences where kind = 'missing'"
    order = ", ".join(f"try_cast({pair.slot} as hugeint), {pair.slot}" for pair in key)
    if table.snapshot.equal_buckets is None:
        place = f"row_number() over (order by {order})"
    elif len(key) == 1:  # Only some of the source was copied, so neighbours are known by their numbers.
        place = f"try_cast({key[0].slot} as hugeint)"
    else:
        return []
    if table.counts["missing", None][0] < _SHORTEST_RANGE:
        return []
    found = table.ask(
        f"""select arg_min(key, place), arg_max(key, place), count(*) as n from (
            select key, place, place - row_number() over (order by place) as run
            from (select {table.key_of()} as key, {table.parts_of()} as parts, {place} as place from source)
            where parts in ({missing}) and place is not null
        ) group by run having n >= {_SHORTEST_RANGE} order by n desc, min(place) limit {_MOST_RANGES}"""
    )
    return [Cause(kind="key range", detail=f"{first[:80]} to {last[:80]}", count=count) for first, last, count in found]
