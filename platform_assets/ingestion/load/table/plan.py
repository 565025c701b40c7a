"""Describes and applies the change that a load or an undo makes to a table, whatever the write mode."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session


@dataclass(frozen=True)
class Deletion:
    """The table's rows that have one of these keys, or all of them if `keys` has no key."""

    keys: Table
    file: Path
    inverted: bool = False  # If set, it deletes the rows that have none of these keys, and none of the plan's.
    max_share: float = 1


@dataclass(frozen=True)
class WritePlan:
    # These rows are merged or, in a table with no key, inserted. That happens after the deletion.
    rows: Path | None = None
    deletion: Deletion | None = None
    rewritten: int = 0  # Rows that are deleted only to be inserted again, and so count as neither.
    sets_lineage: bool = False  # Whether its rows have their true lineage, and not just that of this load.
    replaced: bool = False  # This becomes `Load.replaced` in the load log.
    notes: tuple[str, ...] = ()
    rejection: str | None = None


class Counts(NamedTuple):
    inserted: int
    updated: int
    deleted: int


@dataclass(frozen=True)
class StagedPlan:
    session: Session
    table: Table
    stage: str
    deleted_rows: str | None  # The SQL that follows `delete from`.
    rewritten: int

    def count_deletions(self) -> int:
        return max(0, self.session.count(self.deleted_rows) - self.rewritten) if self.deleted_rows else 0

    def preview(self, deleted: int, is_empty: bool) -> Counts:
        if self.table.key and not is_empty:
            return Counts(*self.session.compare(self.table, self.stage), deleted)
        return Counts(self.session.count(self.stage) - self.rewritten, 0, deleted)

    def apply(self, deleted: int) -> Counts:
        """`deleted` is what `count_deletions` gave."""
        if deleted or self.rewritten:
            self.session.execute(f"delete from {self.deleted_rows}")
        if self.table.key:
            return Counts(*self.session.merge(self.table, self.stage), deleted)
        self.session.insert(self.table, self.stage)
        return Counts(self.session.count(self.stage) - self.rewritten, 0, deleted)


@contextmanager
def staged_plan(session: Session, table: Table, plan: WritePlan, is_empty: bool = False) -> Iterator[StagedPlan]:
    """`is_empty` says that the table has no row to delete, or is not there yet."""
    assert plan.rows
    if plan.sets_lineage:
        table = replace(table, uncompared=())
    with ExitStack() as stack:
        stage = stack.enter_context(session.stage(table, [plan.rows]))
        deletion, deleted_rows = plan.deletion, None
        if deletion and not is_empty:
            test = "1 = 1"
            if deletion.keys.key:
                keys = stack.enter_context(session.stage(deletion.keys, [deletion.file]))
                test = (
                    session.absent(table, [stage, keys]) if deletion.inverted else session.present(deletion.keys, keys)
                )
            deleted_rows = f"{session.name_of(table)} where {test}"
        yield StagedPlan(session, table, stage, deleted_rows, plan.rewritten)


def apply_plan(session: Session, table: Table, plan: WritePlan) -> Counts:
    with staged_plan(session, table, plan) as staged:
        return staged.apply(staged.count_deletions())
