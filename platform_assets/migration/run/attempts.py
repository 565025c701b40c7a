"""One attempt at a run, from its start, a decision or an interruption: which checks are due, and in what order."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel, Field

from platform_assets.migration.checks import database_rules, rules_for
from platform_assets.migration.checks.rule import DatabaseRule, Rule
from platform_assets.migration.config.families import STAGES
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.findings import DATABASE, ErrorKind, Result
from platform_assets.migration.run.record import Run, TableRecord

# Later rules rely on these, so their results are valid only for the snapshot that they ran on.
_PRESENCE = ("table_present", "columns_present")

AnyRule = Rule | DatabaseRule
Schedule = list[list[AnyRule]]  # The rules that are due on one table, by stage. Stage 0 is what is checked again.


class StageResults(BaseModel):
    """What one stage found in one table, and the table's record after it."""

    results: list[Result] = []
    record: TableRecord | None = None


class Attempt(BaseModel):
    run: Run  # It has only the results that are still valid.
    again: dict[str, set[str]] = {}  # By table, the families to run before the first stage.
    only: list[str] | None = None  # The tables to read, if the others stay as they are.
    finished: dict[str, list[StageResults]] = {}  # By table, what an interrupted attempt left.
    earlier_rows: dict[str, list[int]] = {}
    began: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def at(cls, run: Run, reread: Collection[str] = ()) -> Self:
        """What blocked the run is checked again on today's data. The other results of its finished stages remain.

        `reread` are the tables that have later rules due.
        """
        again = _blockers(run, run.results)
        reread = {*reread, *again}
        run.results = [
            result
            for result in run.results
            if result.family not in again.get(result.table, ())
            and not (result.table in reread and result.rule in _PRESENCE)
        ]
        return cls(run=run, again=again)

    @classmethod
    def from_scratch(cls, run: Run) -> Self:
        """No result remains. What blocked the run comes first even so: its approvals stand only if that is unchanged."""
        again = _blockers(run, run.results)
        run.results, run.tables = [], {}
        return cls(run=run, again=again)

    @classmethod
    def retrying(cls, run: Run) -> Self:
        """The tables on which a check could not run are checked from their first stage."""
        failed = {result.table for result in run.errors}
        again = _blockers(run, (result for result in run.results if result.table in failed))
        run.results = [result for result in run.results if result.table not in failed]
        run.tables = {name: table for name, table in run.tables.items() if name not in failed}
        for table in run.tables.values():
            table.compared_at = table.compared_at or run.started_at
        return cls(run=run, again=again, only=sorted(failed))

    def due(self, config: Config) -> dict[str, Schedule]:
        """By table, the rules that have no result yet. Those about the whole database come first, since they are quick."""
        plan, known = self.run.plan, config.by_label
        done = {(result.table, result.rule) for result in self.run.results}
        stage_of = {family: number for number, families in enumerate(STAGES, 1) for family in families}
        wanted = set(plan.subjects if self.only is None else self.only)
        found: dict[str, Schedule] = {}
        for name in sorted(plan.subjects, key=lambda name: name != DATABASE):
            if name not in wanted:
                continue
            rules = database_rules(plan.families) if name == DATABASE else rules_for(known[name], plan.families)
            schedule: Schedule = [[] for _ in range(len(STAGES) + 1)]
            for rule in rules:
                if (name, rule.name) not in done:
                    schedule[0 if rule.family in self.again.get(name, ()) else stage_of[rule.family]].append(rule)
            if any(schedule):
                found[name] = schedule
        return found


def _blockers(run: Run, results: Iterable[Result]) -> dict[str, set[str]]:
    """By table, the families with an error or a HIGH finding. An approved one counts, so that its approval can lapse."""
    found: dict[str, set[str]] = {}
    for result in results:
        if result.error or any(each.severity == "HIGH" and not each.waived for each in result.findings):
            found.setdefault(result.table, set()).add(result.family)
    for name in found.keys() - {*run.unreconciled, DATABASE}:  # A table that is read again is compared again.
        found[name].add("reconciliation")
    return found


def not_run(name: str, rules: Iterable[AnyRule], error: str, kind: ErrorKind | None = None) -> list[Result]:
    return [Result(family=rule.family, rule=rule.name, table=name, error=error, error_kind=kind) for rule in rules]
