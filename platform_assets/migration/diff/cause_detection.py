"""Groups a table's differences by what was done to the values. It uses SQL, and no language model."""

from platform_assets.core.queries import query
from platform_assets.migration.diff.causes import MIN_RANGE_LENGTH, Cause
from platform_assets.migration.diff.comparison import Comparison

# A cause whose detail differs in nearly every row, such as a shift by any number of hours, explains nothing.
_MIN_SHARE = 0.1
_MAX_RANGES = 5


def find(table: Comparison) -> list[Cause]:
    causes = []
    for (kind, column), (count, _) in table.counts.items():
        if kind == "changed":
            form = next(pair.form for pair in table.pairing.pairs if pair.name == column)
            found = table.query(query("checks/causes"), column, form, count * _MIN_SHARE)
            explained = [Cause(kind=cause, detail=detail, column=column, count=n) for cause, detail, n in found]
        else:
            explained = _ranges(table) if kind == "missing" and table.pairing.key else []
        rest = count - sum(each.count for each in explained)
        causes += explained
        if rest:
            causes.append(Cause(kind="unexplained" if kind == "changed" else kind, column=column, count=rest))
    return causes


def _ranges(table: Comparison) -> list[Cause]:
    """Runs of missing rows that are neighbours in the source."""
    key, missing = table.pairing.key, "select key_parts from differences where kind = 'missing'"
    order = ", ".join(f"try_cast({pair.slot} as hugeint), {pair.slot}" for pair in key)
    if table.has_whole(*key):
        place = f"row_number() over (order by {order})"
    elif len(key) == 1:  # Only some of the source was copied, so neighbours are known by their numbers.
        place = f"try_cast({key[0].slot} as hugeint)"
    else:
        return []
    if table.counts["missing", None][0] < MIN_RANGE_LENGTH:
        return []
    source = table.whole("source", *key)
    found = table.query(
        f"""select arg_min(key, place), arg_max(key, place), count(*) as n from (
            select key, place, place - row_number() over (order by place) as run
            from (select {table.key_of()} as key, {table.parts_of()} as parts, {place} as place from {source})
            where parts in ({missing}) and place is not null
        ) group by run having n >= {MIN_RANGE_LENGTH} order by n desc, min(place) limit {_MAX_RANGES}"""
    )
    return [Cause(kind="key range", detail=f"{first[:80]} to {last[:80]}", count=count) for first, last, count in found]
