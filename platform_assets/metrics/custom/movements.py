"""The SQL that compares two states of a custom metric's entries on the days in `_days`.

A state is a table of entries, with their `_day` and `_origins`. Each query gives the columns of `history.lines`, but
for the reason, the file and the line.
"""

from collections.abc import Mapping, Sequence

from platform_assets.core.queries import identifier
from platform_assets.metrics.custom.inputs import LINE_BITS
from platform_assets.metrics.custom.lineage import ORIGINS
from platform_assets.metrics.custom.rules import DAY, EntryRules
from platform_assets.metrics.figures import Measure
from platform_assets.metrics.history.lines import AMOUNT, DIMENSION, ENTRY

_ON_THE_DAYS = f"{DAY} in (from _days)"


def origins_in(origins: str, loads: str) -> str:
    """`loads` names a variable with a list of ids."""
    return f"list_filter({origins}, lambda each: list_contains(getvariable('{loads}'), each >> {LINE_BITS}))"


def _signed(state: str, sign: int, rules: EntryRules, entry: Sequence[str], types: Mapping[str, Measure]) -> str:
    columns = [f"{DAY} as date", *entry]
    columns += [f"{rules.dimension(name)} as {identifier(DIMENSION + name)}" for name in rules.dimensions]
    for name in rules.measures:
        amount = f"{identifier(name)}::{types[name].sql_type}"
        columns.append(f"{'-' if sign < 0 else ''}{amount} as {identifier(AMOUNT + name)}")
    return f"select {', '.join(columns)}, {sign} as _count, {ORIGINS} from {state} where {_ON_THE_DAYS}"


def _net(signed: Sequence[str], measures: Sequence[Measure]) -> str:
    """What does not cancel out."""
    amounts = {identifier(AMOUNT + each.name): each.sql_type for each in measures}
    sums = ", ".join(f"sum(each.{name})::{sql_type} as {name}" for name, sql_type in amounts.items())
    moves = " or ".join(f"sum(each.{name}) <> 0" for name in (*amounts, "_count"))
    return (
        f"select * exclude ({', '.join(amounts)}, _count, {ORIGINS}), {sums}, min({ORIGINS}[1]) as _origin "
        f"from ({' union all by name '.join(signed)}) as each group by all having {moves}"
    )


def under_the_same_rules(old: str, new: str, rules: EntryRules, types: Mapping[str, Measure]) -> str:
    """Each movement has the entry's day and origins in both states, which are NULL where it is absent."""
    key = [identifier(name) for name in rules.key or rules.columns]
    if not rules.key:
        # Equal rows pair up by number. Those that owe nothing to a load in between come first, and so cancel out.
        old, new = (
            f"(select *, row_number() over (partition by {', '.join(key)} "
            f"order by {origins_in(ORIGINS, loads)}[1] nulls first, {ORIGINS}) as _occurrence "
            f"from {state} where {_ON_THE_DAYS})"
            for state, loads in ((old, "went"), (new, "came"))
        )
        key.append("_occurrence")
    numbered = [f"{name} as _key_{at}" for at, name in enumerate(key)]
    entry = [*numbered, *(f"{identifier(name)} as {identifier(ENTRY + name)}" for name in rules.entry_columns)]
    signed = [_signed(old, -1, rules, entry, types), _signed(new, 1, rules, entry, types)]

    def same_key(side: str) -> str:
        return " and ".join(f"{side}._key_{at} is not distinct from moved._key_{at}" for at in range(len(key)))

    def lookup(state: str, side: str) -> str:
        """One row for a key, even in a state whose repeated keys hold gold."""
        rows = f"select {', '.join(numbered)}, {DAY}, {ORIGINS} from {state}"
        return (
            f"left join (select * exclude ({DAY}, {ORIGINS}), true as _is_there, min({DAY}) as {DAY}, "
            f"max({ORIGINS}) as {ORIGINS} from ({rows}) as {side} semi join moved on {same_key(side)} group by all) "
            f"as {side} on {same_key(side)}"
        )

    keys = ", ".join(f"_key_{at}" for at in range(len(key)))
    return f"""
        with moved as materialized ({_net(signed, [types[name] for name in rules.measures])})
        select
            moved.* exclude (_origin, {keys}),
            case
                when was._is_there is null then 'came'
                when now._is_there is null then 'went'
                when was.{DAY} is distinct from now.{DAY} then 'moved day'
                else 'changed'
            end as _change,
            was.{ORIGINS} as _old_origins,
            now.{ORIGINS} as _new_origins
        from moved {lookup(old, "was")} {lookup(new, "now")}"""


def under_other_rules(
    old: str, new: str, old_rules: EntryRules, new_rules: EntryRules, types: Mapping[str, Measure]
) -> str:
    """Entries are matched by a key that both rules have the columns of, or else by all the columns that they share."""
    shared = old_rules.columns.keys() & new_rules.columns.keys()
    keyed = [rules for rules in (new_rules, old_rules) if rules.key and {*rules.key} <= shared]
    figures = {*new_rules.dimensions, *old_rules.measures, *new_rules.measures}
    entry = []
    for name in keyed[0].key if keyed else new_rules.columns:
        if name in shared and name not in figures:
            cast = "" if old_rules.columns[name] == new_rules.columns[name] else "::varchar"
            entry.append(f"{identifier(name)}{cast} as {identifier(ENTRY + name)}")
    signed = [_signed(old, -1, old_rules, entry, types), _signed(new, 1, new_rules, entry, types)]
    return _net(signed, list(types.values()))
