"""One attempt at a run, from its start or from a decision: which checks are due, and in what order."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel, Field

from platform_assets.migration.config.families import STAGES
from platform_assets.migration.run.record import Run

# Later rules rely on these, so their results are valid only for the snapshot that they ran on.
_PRESENCE = ("table_present", "columns_present")


class Attempt(BaseModel):
    run: Run  # It has only the results that are still valid.
    again: dict[str, set[str]] = {}  # By table, the families to run before the first stage.
    earlier_rows: dict[str, list[int]] = {}
    began: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def at(cls, run: Run, earlier_rows: dict[str, list[int]]) -> Self:
        """What blocked the run is checked again on today's data. The other results of its finished stages remain."""
        again: dict[str, set[str]] = {}
        for result in run.results:
            if result.error or any(finding.severity == "HIGH" for finding in result.findings):
                again.setdefault(result.table, set()).add(result.family)
        for name in again.keys() - {*run.unreconciled}:  # A table that is read again is compared again.
            again[name].add("reconciliation")
        reread = run.plan.tables if run.state == "paused" else again
        run.results = [
            result
            for result in run.results
            if result.family not in again.get(result.table, ())
            and not (result.table in reread and result.rule in _PRESENCE)
        ]
        return cls(run=run, again=again, earlier_rows=earlier_rows)

    def wanted(self, stage: int) -> Mapping[str, Collection[str]]:
        """The families to run on each table. Stage 0 is what is checked again."""
        return dict.fromkeys(self.run.plan.subjects, STAGES[stage - 1]) if stage else self.again
