"""Changes: a file's rows are events, and each key has the row of its highest one, unless that is a delete.

Bronze keeps every event, so a delete is remembered there. A load looks up the earlier events of its own keys only.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from platform_assets.core.queries import identifier, literal
from platform_assets.core.wording import as_code, counted, quoted
from platform_assets.ingestion.hidden_columns import DELETED, LINE, LOAD_ID, POSITION, UNCHANGED
from platform_assets.ingestion.load import keyed_rows
from platform_assets.ingestion.load.bronze import LINEAGE_LOAD, Bronze, equal, names
from platform_assets.ingestion.load.modes.protocol import Incoming, WriteMode
from platform_assets.ingestion.load.plan import Plan
from platform_assets.ingestion.load.replay import Replay
from platform_assets.ingestion.load.rules import CHANGES
from platform_assets.ingestion.load_log import Load
from platform_assets.ingestion.sources import Source

_COMPLETE = "_is_complete"


class ApplyChanges(WriteMode):
    name = CHANGES
    has_events = True

    def describe(self, source: Source) -> str:
        return f"The latest event for each {as_code(', '.join(source.grain))}, unless it is a delete."

    def select(self, bronze: Bronze) -> str:
        return f"select * from ({_winners(bronze)}) winners where {_COMPLETE} and not {DELETED}"

    def held_back(self, bronze: Bronze) -> str | None:
        if not bronze.loads_with(UNCHANGED):
            return None
        return f"select * from ({_winners(bronze)}) winners where not {_COMPLETE} and not {DELETED}"

    def audited_rows(self, incoming: Incoming) -> Path:
        return incoming.replay.write(f"from ({incoming.replay.bronze([incoming.pending]).rows()}) where not {DELETED}")

    def plan(self, incoming: Incoming) -> Plan:
        replay, loads = incoming.replay, [*incoming.active, incoming.pending]
        keys = replay.keys_of([incoming.pending])
        bronze = replay.bronze(loads, keys)
        if rejection := _numbers_as_text(replay, bronze):
            return Plan(rejection=f"{incoming.load.source_filename} {rejection}")
        plan, held_back = replay.plan_keys(loads, keys), self.held_back(bronze)
        if held_back and (rows := replay.count(held_back)):
            return replace(plan, notes=(held_back_message(rows),))
        return plan

    def plan_undo(self, replay: Replay, undone: Load, remaining: Sequence[Load]) -> Plan:
        return replay.plan_keys(remaining, replay.keys_of([undone]), everything=undone.replaced)


def held_back_message(rows: int) -> str:
    return (
        f"The table lacks {counted(rows, 'row')} whose latest event leaves a value unchanged that no earlier event has "
        "given. Load the earlier files, or a new snapshot."
    )


def _ranking(bronze: Bronze, direction: str = "asc nulls first") -> str:
    order = ", ".join(f"{identifier(name)} {direction}" for name in (*bronze.rules.order_by, LOAD_ID, LINE))
    return f"partition by {names(bronze.rules.grain)} order by {order}"


def _winners(bronze: Bronze) -> str:
    """The highest event of each key."""
    events, _ = keyed_rows.surviving_rows(bronze)
    filled, grain = _with_unchanged_values(bronze, events), bronze.rules.grain
    if not bronze.rules.lineage:  # Ranking only the narrow columns keeps the wide ones out of memory.
        age = f"row_number() over ({_ranking(bronze, 'desc nulls last')})"
        event = [LOAD_ID, LINE, DELETED]  # An update that changes the grain is a delete and a row on one line.
        losers = f"select {names(event)} from (select {names(event)}, {age} as _age from ({events}) e) a where _age > 1"
        return f"select e.* from ({filled}) e anti join ({losers}) l on {equal(event, 'e', 'l')}"
    # The versions that the table has had are the events that were the highest when their load came.
    versions = f"""
        select * from (
            select *, max(_rank) over (partition by {names(grain)} order by {LOAD_ID}) as _highest_yet
            from (select *, row_number() over ({_ranking(bronze)}) as _rank from ({filled}) e) ranked
        ) running where _rank = _highest_yet"""
    compared = [*(name for name in bronze.rules.names if name not in grain), DELETED, _COMPLETE]
    return keyed_rows.last_change(bronze, versions, compared, also_if=f"{LINEAGE_LOAD} > {LOAD_ID}")


def _with_unchanged_values(bronze: Bronze, events: str) -> str:
    """Gives each unchanged field the value of the latest earlier event that has one. No value outlives a delete."""
    whole = f"select e.*, true as {_COMPLETE} from ({events}) e"
    if not (partial_loads := bronze.loads_with(UNCHANGED)):
        return whole
    grain = bronze.rules.grain
    keys = f"(select {names(grain)} from ({bronze.rows(partial_loads)}) p where {UNCHANGED} is not null)"
    has_key = f"join {keys} k on {equal(grain, 'e', 'k')}"
    donors = {name: f"_donor_{at}" for at, name in enumerate(bronze.rules.names) if name not in grain}
    lookups = [
        f"""last_value(case
            when {DELETED} or not list_contains(string_split(coalesce({UNCHANGED}, ''), ','), {literal(name)})
            then {{'cell': {identifier(name)}, 'is_known': not {DELETED}, 'load_id': {LOAD_ID}}}
        end ignore nulls) over ({_ranking(bronze)} rows between unbounded preceding and current row) as {donor}"""
        for name, donor in donors.items()
    ]
    values = {name: f"{donor}.cell" for name, donor in donors.items()}
    values[LINEAGE_LOAD] = f"greatest({', '.join([LOAD_ID, *(f'{donor}.load_id' for donor in donors.values())])})"
    selected = ", ".join(f"{values.get(name, identifier(name))} as {identifier(name)}" for name in bronze.columns)
    is_complete = " and ".join(f"coalesce({donor}.is_known, false)" for donor in donors.values()) or "true"
    return f"""
        {whole} anti {has_key}
        union all
        select {selected}, {is_complete}
        from (select {", ".join(["*", *lookups])} from (select e.* from ({events}) e semi {has_key}) e) looked_up"""


def _numbers_as_text(replay: Replay, bronze: Bronze) -> str | None:
    """Text ranks byte by byte, which would put 9 above 10."""
    kinds = {column.name: column.kind for column in bronze.rules.columns}
    for name in (name for name in bronze.rules.order_by if name != POSITION and kinds[name] == "text"):
        order = identifier(name)
        found = replay.query(
            f"select arg_min({order}, length({order})), arg_max({order}, length({order})) from ({bronze.rows()}) "
            f"where regexp_full_match({order}, '[0-9]+') group by {names(bronze.rules.grain)} "
            f"having min(length({order})) < max(length({order})) limit 1"
        )
        if found:
            return (
                f"cannot be put in order: {name} is text, and has numbers of different lengths, such as "
                f"{quoted(found[0][0])} and {quoted(found[0][1])}. Declare the field as an int or a Decimal."
            )
    return None
