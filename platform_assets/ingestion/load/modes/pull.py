"""Pull: change events that were found by comparing a database with the earlier loads, one for each key at most."""

from platform_assets.core.wording import as_code
from platform_assets.ingestion.load.modes.changes import ApplyChanges
from platform_assets.ingestion.load.modes.protocol import Incoming
from platform_assets.ingestion.load.replay.bronze import names
from platform_assets.ingestion.load.replay.planner import table_rows
from platform_assets.ingestion.load.table.plan import Deletion, WritePlan
from platform_assets.ingestion.sources.hidden_columns import DELETED
from platform_assets.ingestion.sources.source import Source


class ApplyPull(ApplyChanges):
    has_unique_grain = True

    def describe(self, source: Source) -> str:
        return f"The row that the last pull found in the database for each {as_code(', '.join(source.grain))}."

    def plan(self, incoming: Incoming) -> WritePlan:
        """A pull's events outrank all earlier ones, so none need be looked up."""
        if not incoming.staged.deletes:
            return WritePlan(incoming.rows())
        replay, source = incoming.replay, incoming.source
        bronze = replay.bronze([incoming.pending])
        rows = replay.write(table_rows(bronze, f"from ({bronze.rows()}) where not {DELETED}"))
        gone = replay.write(f"select {names(source.grain)} from ({bronze.rows()}) where {DELETED}")
        return WritePlan(rows, Deletion(replay.key_table(source.grain), gone, max_share=source.max_delete_share))
