"""The SQL that the modes with a grain share: what outlives a full replacement, and which load last changed a row."""

import json
from collections.abc import Callable, Sequence

from platform_assets.core.queries import identifier, literal
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.replay.bronze import Bronze, equal, names, type_of
from platform_assets.ingestion.sources.hidden_columns import LINE, LOAD_ID


def surviving_rows(bronze: Bronze) -> tuple[str, list[Load]]:
    """Returns the SQL for the rows since the latest full replacement and the older ones it spared, and their loads."""
    replacements = [load for load in bronze.loads if load.replaced]
    if not replacements:
        return bronze.rows(), list(bronze.loads)
    latest = replacements[-1]
    recent = [load for load in bronze.loads if load.load_id >= latest.load_id]
    # Nothing outlives a replacement that had no bad rows.
    oldest = max((load.load_id for load in replacements if not load.rows_invalid), default=0)
    older = [load for load in bronze.loads if oldest <= load.load_id < latest.load_id]
    if not older:
        return bronze.rows(recent), recent
    same_key = equal(bronze.rules.grain, "e", "s")
    spared = f"select e.* from ({bronze.rows(older)}) e semi join ({_spared_keys(bronze, [latest])}) s on {same_key}"
    return f"{bronze.rows(recent)} union all {never_deleted(bronze, spared, [*older, latest])}", [*older, *recent]


def never_deleted(bronze: Bronze, rows: str, loads: Sequence[Load]) -> str:
    """Selects the rows whose key was in every later full replacement, in a good row or a bad one."""
    replacements = [load for load in loads if load.replaced]
    if not any(load.replaced for load in loads[1:]):
        return rows
    counts, remaining = [], len(replacements)
    for load in loads:
        counts.append(f"({load.load_id}, {int(load.replaced)}, {remaining})")
        if load.replaced:
            remaining -= 1
    return f"""
        select {names(bronze.columns)} from (
            select e.*, l._replacements_since, sum(l._replaces) over (
                partition by {names(bronze.rules.grain, "e.")} order by e.{LOAD_ID} desc
                rows between unbounded preceding and current row
            ) as _appearances_since
            from ({rows} union all {_spared_keys(bronze, replacements)}) e
            join (values {", ".join(counts)}) l (_id, _replaces, _replacements_since) on l._id = e.{LOAD_ID}
        ) counted where {LINE} is not null and _appearances_since = _replacements_since"""


def _spared_keys(bronze: Bronze, replacements: Sequence[Load]) -> str:
    """Selects the keys of their bad rows, which only the DLQ has, in the shape of rows with no line."""
    grain = bronze.rules.grain
    columns = {column.name: column for column in bronze.rules.columns}
    values = []
    for load in replacements:
        if not load.rows_invalid:
            continue
        for key in map(json.loads, dead_letters.keys_of_load(bronze.session, load)):
            texts = [key[name] + "+00" if columns[name].kind == "instant" else key[name] for name in grain]
            values.append(f"({load.load_id}, {', '.join(map(literal, texts))})")
    if not values:
        return bronze.rows([])
    parts = {name: f"_part_{index}" for index, name in enumerate(grain)}
    typed = {name: f"cast({part} as {type_of(columns[name])})" for name, part in parts.items()}
    selected = bronze.nulls(**typed, **{LOAD_ID: "_id"})
    return f"select {selected} from (values {', '.join(values)}) spared (_id, {', '.join(parts.values())})"


def resolving_repeats(bronze: Bronze, rows: str, columns: Sequence[str], resolve: Callable[[str], str]) -> str:
    """Keys with one row keep it, and only the others go through `resolve`, whose windows over whole rows are slow."""
    grain = bronze.rules.grain
    repeated = f"select {names(grain)} from ({rows}) e group by {names(grain)} having count(*) > 1"
    is_repeated = f"join ({repeated}) k on {equal(grain, 'e', 'k')}"
    resolved = resolve(f"select e.* from ({rows}) e semi {is_repeated}")
    return f"""
        select {names(columns, "e.")} from ({rows}) e anti {is_repeated}
        union all
        select {names(columns)} from ({resolved}) resolved"""


def last_change(bronze: Bronze, versions: str, compared: Sequence[str], also_if: str = "false") -> str:
    """Selects each key's latest version that differs from the one before it. A load gives a key at most one version."""
    by_key = f"partition by {names(bronze.rules.grain)} order by {LOAD_ID}"
    differs = [f"{name} is distinct from lag({name}) over ({by_key})" for name in map(identifier, compared)]
    is_change = " or ".join([f"row_number() over ({by_key}) = 1", also_if, *differs])
    return f"""
        select * from (
            select *, row_number() over ({by_key} desc) as _age
            from (select *, {is_change} as _is_change from ({versions}) versions) compared
            where _is_change
        ) changes where _age = 1"""
