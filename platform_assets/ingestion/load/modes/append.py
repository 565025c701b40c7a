"""Append: a file's rows are new rows, equal ones too.

With no key, a row is known only by its file and line. So a row of a DLQ export counts as the line that it corrects:
once however often it is sent, and only while that line's file counts.
"""

from collections.abc import Sequence
from dataclasses import replace

from platform_assets.core.wording import listed
from platform_assets.ingestion.dlq import dead_letters, left_out
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes.protocol import Incoming, WriteMode
from platform_assets.ingestion.load.namesakes import active_namesakes, not_superseded
from platform_assets.ingestion.load.replay.bronze import Bronze, names
from platform_assets.ingestion.load.replay.planner import TableReplay, is_all_in_bronze, not_in_bronze
from platform_assets.ingestion.load.replay.row_rules import APPEND
from platform_assets.ingestion.load.table.plan import WritePlan
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.sources.hidden_columns import LOAD_ID, ORIGIN_LINE, ORIGIN_LOAD
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.session import Session

# Every warehouse joins quickly and exactly on a few columns of these kinds.
_SCOPE_KINDS, _SCOPE_COLUMNS = ("integer", "decimal", "date", "timestamp", "instant"), 8


class Append(WriteMode):
    name = APPEND
    default_same_name = "reject"

    def describe(self, source: Source) -> str:
        return "The rows of every file, equal ones too."

    def select(self, bronze: Bronze) -> str:
        bronze = replace(bronze, loads=not_superseded(bronze.loads))
        exports = bronze.loads_with(ORIGIN_LOAD)
        deliveries = [load for load in bronze.loads if load not in exports]
        if not exports or not deliveries:
            return bronze.rows(deliveries)
        return f"""
            {bronze.rows(deliveries)}
            union all
            select {names(bronze.columns)} from (
                select *, row_number() over (partition by {ORIGIN_LOAD}, {ORIGIN_LINE} order by {LOAD_ID} desc) as _age
                from ({bronze.rows(exports)}) corrections
                where {ORIGIN_LOAD} in ({", ".join(str(load.load_id) for load in deliveries)})
            ) ranked where _age = 1"""

    def original_of(self, session: Session, source: Source, content_sha256: str) -> Load | None:
        """A file that another of its name has replaced can be sent again."""
        original = super().original_of(session, source, content_sha256)
        if original is None:
            return None
        namesakes = active_namesakes(session, source.table_name, original.source_filename)
        return original if original in not_superseded(namesakes) else None

    def plan(self, incoming: Incoming) -> WritePlan:
        if incoming.is_export:
            return self._plan_corrections(incoming)
        load = incoming.load
        same_name = incoming.source.same_name or self.default_same_name
        if same_name == "append":
            return self.plan_delivery(incoming)
        namesakes = not_superseded(active_namesakes(incoming.session, load.source, load.source_filename))
        if same_name == "replace" and namesakes:
            note = f"It takes the place of load {listed([str(each.load_id) for each in namesakes])}."
            plan = self._plan_from_bronze(incoming, replace(incoming.pending, replaced=True))
            return replace(plan, replaced=True, notes=(note,))
        if namesakes and all(each.content_sha256 != load.content_sha256 for each in namesakes):
            return WritePlan(rejection=messages.same_name_other_content(load.source_filename, namesakes[-1].load_id))
        return replace(self.plan_delivery(incoming), replaced=same_name == "replace")

    def plan_delivery(self, incoming: Incoming) -> WritePlan:
        """Plans a file that neither corrects rows nor replaces a namesake, and so needs no earlier bronze file."""
        return WritePlan(incoming.rows())

    def plan_undo(self, replay: TableReplay, undone: Load, remaining: Sequence[Load]) -> WritePlan:
        scope = self.scope(replay)
        # Only a correction or a namesake's replacement bears on rows that do not share their scope with its own.
        if scope and all(load.file_columns and not load.replaced for load in (*remaining, undone)):
            values = replay.write(f"select distinct {names(scope)} from ({replay.bronze([undone]).rows()})")
            remaining = replay.loads_with(values, remaining)
        before = sorted([*remaining, undone], key=lambda load: load.load_id)
        return replay.plan_difference(before, remaining, scope)

    def scope(self, replay: TableReplay) -> Sequence[str]:
        """Returns the columns by which rows are deleted. None of them is ever NULL."""
        stored = replay.session.columns(replay.table_name, replay.rules.schema)
        suitable = {(c.name.lower(), c.kind) for c in stored if not c.nullable and c.kind in _SCOPE_KINDS}
        return [c.name for c in replay.rules.columns if (c.name.lower(), c.kind) in suitable][:_SCOPE_COLUMNS]

    def _plan_from_bronze(self, incoming: Incoming, pending: Load) -> WritePlan:
        replay, active = incoming.replay, incoming.active
        plan = replay.plan_difference(active, [*active, pending], self.scope(replay))
        if plan.deletion and not is_all_in_bronze(replay.rules, incoming.log):
            raise not_in_bronze(replay.table_name, "No row can be replaced in it. Give the source a new table_name.")
        return plan

    def _plan_corrections(self, incoming: Incoming) -> WritePlan:
        dlq_ids = incoming.staged.dlq_ids or []
        accepted = {load.load_id for load in incoming.log if load.status in ("loaded", "undone")}
        known = dead_letters.lines_of_loads(
            incoming.session, incoming.load.source, {load for load, _ in dlq_ids} & accepted
        )
        unknown = incoming.staged.rows_read - len(known.intersection(dlq_ids))
        if unknown:
            return WritePlan(rejection=messages.unknown_dlq_ids(incoming.load.source_filename, unknown))
        plan = self._plan_from_bronze(incoming, incoming.pending)
        current = incoming.replay.current([*incoming.active, incoming.pending])
        loaded = incoming.replay.count(f"from ({current}) where {LOAD_ID} = {incoming.load.load_id}")
        obsolete = incoming.staged.rows_read - incoming.staged.rows_invalid - loaded
        if obsolete:
            return replace(plan, notes=(left_out.obsolete_note(obsolete),))
        return plan
