"""The SQL that ranks a key's events, and fills in the values that they leave unchanged."""

from functools import partial

from platform_assets.core.queries import identifier, literal
from platform_assets.ingestion.load.replay import keyed_rows
from platform_assets.ingestion.load.replay.bronze import LINEAGE_LOAD, Bronze, equal, names
from platform_assets.ingestion.sources.hidden_columns import DELETED, LINE, LOAD_ID, UNCHANGED

COMPLETE = "_is_complete"  # Whether every value of an event is known.


def _ranking(bronze: Bronze, direction: str = "asc nulls first") -> str:
    order = ", ".join(f"{identifier(name)} {direction}" for name in (*bronze.rules.order_by, LOAD_ID, LINE))
    return f"partition by {names(bronze.rules.grain)} order by {order}"


def highest_events(bronze: Bronze) -> str:
    """Selects the highest event of each key, which may be a delete, or not complete."""
    events, _ = keyed_rows.surviving_rows(bronze)
    filled = _with_unchanged_values(bronze, events)
    if bronze.rules.lineage:
        return keyed_rows.resolving_repeats(bronze, filled, [*bronze.columns, COMPLETE], partial(_last_change, bronze))
    # Ranking only the narrow columns keeps the wide ones out of memory.
    event = [LOAD_ID, LINE, DELETED]  # An update that changes the grain is a delete and a row on one line.
    age = f"row_number() over ({_ranking(bronze, 'desc nulls last')})"
    outranked = f"select {names(event)} from (select {names(event)}, {age} as _age from ({events}) e) a where _age > 1"
    return f"select e.* from ({filled}) e anti join ({outranked}) o on {equal(event, 'e', 'o')}"


def _last_change(bronze: Bronze, events: str) -> str:
    """The versions that the table has had are the events that were the highest when their load came."""
    grain = bronze.rules.grain
    versions = f"""
        select * from (
            select *, max(_rank) over (partition by {names(grain)} order by {LOAD_ID}) as _highest_yet
            from (select *, row_number() over ({_ranking(bronze)}) as _rank from ({events}) e) ranked
        ) running where _rank = _highest_yet"""
    compared = [*(name for name in bronze.rules.names if name not in grain), DELETED, COMPLETE]
    # An unchanged value that came in a later load changed the row then.
    return keyed_rows.last_change(bronze, versions, compared, also_if=f"{LINEAGE_LOAD} > {LOAD_ID}")


def _with_unchanged_values(bronze: Bronze, events: str) -> str:
    """Gives each unchanged field the value of the latest earlier event that has one. No value outlives a delete."""
    whole = f"select e.*, true as {COMPLETE} from ({events}) e"
    partial_loads = bronze.loads_with(UNCHANGED)
    if not partial_loads:
        return whole
    grain = bronze.rules.grain
    keys = f"(select {names(grain)} from ({bronze.rows(partial_loads)}) p where {UNCHANGED} is not null)"
    has_key = f"join {keys} k on {equal(grain, 'e', 'k')}"
    donors = {name: f"_donor_{index}" for index, name in enumerate(bronze.rules.names) if name not in grain}
    lookups = [
        f"""last_value(case
            when {DELETED} or not list_contains(string_split(coalesce({UNCHANGED}, ''), ','), {literal(name)})
            then {{'cell': {identifier(name)}, 'is_known': not {DELETED}, 'load_id': {LOAD_ID}}}
        end ignore nulls) over ({_ranking(bronze)} rows between unbounded preceding and current row) as {donor}"""
        for name, donor in donors.items()
    ]
    values = {name: f"{donor}.cell" for name, donor in donors.items()}
    load_ids = [LOAD_ID, *(f"{donor}.load_id" for donor in donors.values())]
    values[LINEAGE_LOAD] = f"greatest({', '.join(load_ids)})"
    selected = ", ".join(f"{values.get(name, identifier(name))} as {identifier(name)}" for name in bronze.columns)
    is_complete = " and ".join(f"coalesce({donor}.is_known, false)" for donor in donors.values()) or "true"
    return f"""
        {whole} anti {has_key}
        union all
        select {selected}, {is_complete}
        from (select {", ".join(["*", *lookups])} from (select e.* from ({events}) e semi {has_key}) e) looked_up"""
