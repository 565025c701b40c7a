"""Merge: a file's rows are the latest state of those rows."""

from collections.abc import Sequence
from functools import partial

from platform_assets.core.wording import as_code
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes.protocol import Incoming, WriteMode
from platform_assets.ingestion.load.replay import keyed_rows
from platform_assets.ingestion.load.replay.bronze import Bronze, equal, names
from platform_assets.ingestion.load.replay.planner import TableReplay
from platform_assets.ingestion.load.replay.row_rules import MERGE
from platform_assets.ingestion.load.table.plan import WritePlan
from platform_assets.ingestion.sources.hidden_columns import LOAD_ID
from platform_assets.ingestion.sources.source import Source


class Merge(WriteMode):
    name = MERGE
    has_unique_grain = True
    refills_table = False

    def describe(self, source: Source) -> str:
        return f"The latest row for each {as_code(', '.join(source.grain))}."

    def select(self, bronze: Bronze) -> str:
        grain = bronze.rules.grain
        if bronze.rules.lineage and len(bronze.loads) > 1:
            return _with_lineage(bronze)
        rows, loads = keyed_rows.surviving_rows(bronze)
        if len(loads) < 2:
            return rows
        # Only keys are held in memory, and not those of the first load, which is often most of the table.
        return f"""
            select e.* from ({rows}) e left join (
                select {names(grain)}, max({LOAD_ID}) as _latest from ({rows}) later
                where {LOAD_ID} > {loads[0].load_id} group by {names(grain)}
            ) l on {equal(grain, "e", "l")}
            where l._latest is null or l._latest = e.{LOAD_ID}"""

    def plan(self, incoming: Incoming) -> WritePlan:
        return WritePlan(incoming.rows())

    def plan_undo(self, replay: TableReplay, undone: Load, remaining: Sequence[Load]) -> WritePlan:
        # A replacement may have deleted any row.
        return replay.plan_keys(remaining, replay.keys_of([undone]), everything=undone.replaced)


def _with_lineage(bronze: Bronze) -> str:
    """Each row comes from the load that last changed it, which may be older than the latest that had it."""
    compared = [name for name in bronze.rules.names if name not in bronze.rules.grain]
    last_change = partial(keyed_rows.last_change, bronze, compared=compared)
    if any(load.replaced for load in bronze.loads[1:]):
        return last_change(keyed_rows.never_deleted(bronze, bronze.rows(), bronze.loads))
    return keyed_rows.resolving_repeats(bronze, bronze.rows(), bronze.columns, last_change)
