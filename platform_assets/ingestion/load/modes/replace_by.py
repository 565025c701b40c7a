"""Append with `replace_by`: a file has all the rows for each value of those fields that it has, such as each day.

A value belongs to the latest file that has a valid row with it. A corrected row counts as part of the file that it
came from, so it joins that file's other rows, and replaces only those of earlier files.
"""

from collections.abc import Sequence

from platform_assets.core.wording import as_code
from platform_assets.ingestion.load.modes.append import Append
from platform_assets.ingestion.load.modes.protocol import Incoming
from platform_assets.ingestion.load.replay.bronze import Bronze, equal, names
from platform_assets.ingestion.load.replay.planner import TableReplay
from platform_assets.ingestion.load.replay.row_rules import REPLACE_BY
from platform_assets.ingestion.load.table.plan import Deletion, WritePlan
from platform_assets.ingestion.sources.hidden_columns import LOAD_ID, ORIGIN_LOAD
from platform_assets.ingestion.sources.source import Source


class ReplaceBy(Append):
    name = REPLACE_BY
    default_same_name = "append"  # Rows that both files have are replaced, so none can double.

    def describe(self, source: Source) -> str:
        return f"For each {as_code(', '.join(source.replace_by))}, the rows of the latest file that has it."

    def select(self, bronze: Bronze) -> str:
        rows = super().select(bronze)
        by = bronze.rules.replace_by
        if len(bronze.loads) < 2:
            return rows
        return f"""
            select e.* from ({rows}) e join (
                select {names(by)}, max(coalesce({ORIGIN_LOAD}, {LOAD_ID})) as _latest
                from ({rows}) appended group by {names(by)}
            ) l on {equal(by, "e", "l")} and l._latest = coalesce(e.{ORIGIN_LOAD}, e.{LOAD_ID})"""

    def plan_delivery(self, incoming: Incoming) -> WritePlan:
        replay, by = incoming.replay, incoming.source.replace_by
        values = replay.write(f"select distinct {names(by)} from ({replay.bronze([incoming.pending]).rows()})")
        notes = []
        if incoming.staged.rows_invalid:
            notes.append(
                f"A {', '.join(by)} that has both good and bad rows here was replaced, and is incomplete until those "
                "are corrected. One that has only bad rows keeps its earlier rows until then."
            )
        return WritePlan(incoming.rows(), Deletion(replay.key_table(by), values), notes=tuple(notes))

    def scope(self, replay: TableReplay) -> Sequence[str]:
        return replay.rules.replace_by
