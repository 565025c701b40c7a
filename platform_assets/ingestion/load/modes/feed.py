"""One of GMV's feeds: its events go to bronze and no table. Silver decides which of them count."""

from collections.abc import Sequence

from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes.protocol import Incoming, WriteMode
from platform_assets.ingestion.load.replay.bronze import Bronze
from platform_assets.ingestion.load.replay.planner import TableReplay
from platform_assets.ingestion.load.replay.row_rules import FEED
from platform_assets.ingestion.load.table.plan import WritePlan
from platform_assets.ingestion.sources.source import Source


class BronzeOnly(WriteMode):
    name = FEED
    has_table = False
    has_events = True

    def describe(self, source: Source) -> str:
        return "Every event."

    def select(self, bronze: Bronze) -> str:
        return bronze.rows()

    def plan(self, incoming: Incoming) -> WritePlan:
        return WritePlan()

    def plan_undo(self, replay: TableReplay, undone: Load, remaining: Sequence[Load]) -> WritePlan:
        return WritePlan()
