"""The interface between the loader and a write mode."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol

from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.replay.bronze import Bronze
from platform_assets.ingestion.load.replay.planner import TableReplay, table_rows
from platform_assets.ingestion.load.table.plan import WritePlan
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.warehouse.session import Session


@dataclass
class Incoming:
    """A staged file on its way into its table."""

    session: Session
    source: Source
    staged: Staged
    load: Load
    mode: "WriteMode"
    replay: TableReplay

    @property
    def is_export(self) -> bool:
        return self.staged.is_export

    @cached_property
    def log(self) -> list[Load]:
        """The source's earlier loads. There may be thousands, so a mode reads them only if it must."""
        return load_log.loads(self.session, [self.source.table_name])

    @property
    def active(self) -> list[Load]:
        return [load for load in self.log if load.status == "loaded"]

    @property
    def pending(self) -> Load:
        """This load, as if its staged rows were in bronze."""
        return replace(self.load, bronze_path=str(self.staged.rows.absolute()))

    def rows(self) -> Path:
        """Returns the file's valid rows with the table's columns."""
        if not self.source.lineage_columns:
            return self.staged.rows
        bronze = self.replay.bronze([self.pending])
        return self.replay.write(table_rows(bronze, bronze.rows()))


class WriteMode(Protocol):
    """`select` is a mode's meaning: undo, `doctor` and metrics all read it. `plan` must keep the table equal to it.

    A new kind of change file needs no new mode. `sources.changes.ChangeFormat` says what its reader supplies:
    whether an event is a delete, its position in the source's log, and the fields that it leaves unchanged.
    """

    name: ClassVar[str]  # `RowRules` stores this name.
    has_table: ClassVar[bool] = True
    has_unique_grain: ClassVar[bool] = False  # Whether a file may have each grain only once.
    is_whole_table: ClassVar[bool] = False  # Whether each file holds the whole table.
    has_events: ClassVar[bool] = False  # Whether rows are events, so that a file's name says nothing of its rows.
    refills_table: ClassVar[bool] = True  # Whether a load first rebuilds an emptied table, which resending cannot.

    def describe(self, source: Source) -> str:
        """Describes what the table holds, in Markdown."""

    def select(self, bronze: Bronze) -> str:
        """Returns the SQL for the current rows, with at least `bronze.columns`."""

    def plan(self, incoming: Incoming) -> WritePlan:
        """Plans what the file does to the table. It writes nothing."""

    def plan_undo(self, replay: TableReplay, undone: Load, remaining: Sequence[Load]) -> WritePlan: ...

    def original_of(self, session: Session, source: Source, content_sha256: str) -> Load | None:
        """Returns the active load that this content would repeat."""
        return load_log.last(session, source=source.table_name, content_sha256=content_sha256, status="loaded")

    def audited_rows(self, incoming: Incoming) -> Path:
        """Returns what an `audit_query` sees as `{table}`."""
        return incoming.staged.rows

    def held_back(self, bronze: Bronze) -> str | None:
        """Returns the SQL for rows that would be current if all of their values were known, if there can be any."""
        return None
