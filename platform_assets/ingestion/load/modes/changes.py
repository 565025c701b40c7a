"""Changes: a file's rows are events, and each key has the row of its highest one, unless that is a delete.

Bronze keeps every event, deletes included. A load looks up the earlier events of its own keys only.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from platform_assets.core.queries import identifier
from platform_assets.core.wording import as_code, counted
from platform_assets.ingestion.cdc.debezium import Debezium
from platform_assets.ingestion.cdc.origins import Origin, conflict
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes.protocol import Incoming, WriteMode
from platform_assets.ingestion.load.replay.bronze import Bronze, names
from platform_assets.ingestion.load.replay.event_rows import COMPLETE, highest_events
from platform_assets.ingestion.load.replay.planner import TableReplay
from platform_assets.ingestion.load.replay.row_rules import CHANGES
from platform_assets.ingestion.load.table.plan import WritePlan
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.rejections.evidence import FileEvidence
from platform_assets.ingestion.sources.hidden_columns import DELETED, POSITION, UNCHANGED
from platform_assets.ingestion.sources.source import Source


class ApplyChanges(WriteMode):
    name = CHANGES
    has_events = True

    def describe(self, source: Source) -> str:
        return f"The latest event for each {as_code(', '.join(source.grain))}, unless it is a delete."

    def select(self, bronze: Bronze) -> str:
        return f"select * from ({highest_events(bronze)}) highest where {COMPLETE} and not {DELETED}"

    def held_back(self, bronze: Bronze) -> str | None:
        if not bronze.loads_with(UNCHANGED):
            return None
        return f"select * from ({highest_events(bronze)}) highest where not {COMPLETE} and not {DELETED}"

    def audited_rows(self, incoming: Incoming) -> Path:
        return incoming.replay.write(f"from ({incoming.replay.bronze([incoming.pending]).rows()}) where not {DELETED}")

    def plan(self, incoming: Incoming) -> WritePlan:
        rejection = _another_origin(incoming)
        if rejection:
            return WritePlan(rejection=rejection)
        replay = incoming.replay
        loads: Sequence[Load] = [*incoming.active, incoming.pending]
        keys = replay.keys_of([incoming.pending])
        is_first, loads = len(loads) == 1, replay.loads_with(keys, loads)
        bronze = replay.bronze(loads, keys)
        rejection = _numbers_as_text(replay, bronze, incoming.load.source_filename)
        if rejection:
            return WritePlan(rejection=rejection)
        plan = replay.plan_keys(loads, keys, everything=is_first)
        held_back = self.held_back(bronze)
        rows = replay.count(held_back) if held_back else 0
        if rows:
            return replace(plan, notes=(held_back_message(rows),))
        return plan

    def plan_undo(self, replay: TableReplay, undone: Load, remaining: Sequence[Load]) -> WritePlan:
        return replay.plan_keys(remaining, replay.keys_of([undone]), everything=undone.replaced)


def held_back_message(rows: int) -> str:
    return (
        f"The table lacks {counted(rows, 'row')} whose latest event leaves a value unchanged that no earlier event has "
        "given. Load the earlier files, or a new snapshot."
    )


def _another_origin(incoming: Incoming) -> str | None:
    options = incoming.source.changes
    if not isinstance(options, Debezium):
        return None
    latest_load = {
        Origin(*origin): load.load_id
        for load in incoming.active
        for origin in FileEvidence.from_json(load.evidence).origins
    }
    for origin in sorted(incoming.staged.origins):
        for earlier, load_id in latest_load.items():
            reason = conflict(origin, [earlier], f"load {load_id}", options.tables)
            if reason:
                return f"{incoming.load.source_filename}: {reason}"
    return None


def _numbers_as_text(replay: TableReplay, bronze: Bronze, file: str) -> str | None:
    """Text ranks byte by byte, which would put 9 above 10."""
    kinds = {column.name: column.kind for column in bronze.rules.columns}
    for name in bronze.rules.order_by:
        if name == POSITION or kinds[name] != "text":
            continue
        order = identifier(name)
        found = replay.query(
            f"select arg_min({order}, length({order})), arg_max({order}, length({order})) from ({bronze.rows()}) "
            f"where regexp_full_match({order}, '[0-9]+') group by {names(bronze.rules.grain)} "
            f"having min(length({order})) < max(length({order})) limit 1"
        )
        if found:
            shortest, longest = found[0]
            return messages.numbers_ordered_as_text(file, name, shortest, longest)
    return None
