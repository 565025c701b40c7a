"""The tables that a run has finished, stored as each one ends, so that an interrupted run need not read them again."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, ValidationError

from platform_assets.core.wording import listed
from platform_assets.migration.findings import DATABASE
from platform_assets.migration.run.attempts import Schedule, StageResults
from platform_assets.migration.run.record import Run
from platform_assets.migration.run.run_store import CHECKPOINT, RunStore
from platform_assets.migration.run.stages import CheckedTable

_CARRIED_OVER = re.compile(r"changes to .* before the run was interrupted", re.DOTALL)


class _Checkpoint(BaseModel):
    read_at: datetime
    stages: list[StageResults]


@dataclass(frozen=True)
class Checkpoints:
    run_store: RunStore
    run: Run

    def _file(self, table: str, schedule: Schedule) -> str:
        """Named by all that it depends on, so that one of another start, config or set of rules is never found."""
        rules = [[rule.name for rule in stage] for stage in schedule]
        about = repr([self.run.started_at.isoformat(), self.run.config_fingerprint, table, rules])
        return hashlib.sha256(about.encode()).hexdigest()[:32] + CHECKPOINT

    def save(self, table: CheckedTable, schedule: Schedule) -> None:
        """Only for a table that went through every stage with no error. Its files must be stored already."""
        has_errors = any(result.error for stage in table.stages for result in stage.results)
        if table.name != DATABASE and len(table.stages) == len(schedule) and not has_errors:
            text = _Checkpoint(read_at=table.read_at, stages=table.stages).model_dump_json()
            self.run_store.save_checkpoint(self.run.run_id, self._file(table.name, schedule), text)

    def load(self, due: Mapping[str, Schedule]) -> dict[str, list[StageResults]]:
        stored, found = self.run_store.checkpoints(self.run.run_id), {}
        for table, schedule in due.items():
            path = stored.get(self._file(table, schedule))
            if not path:
                continue
            try:
                checkpoint = _Checkpoint.model_validate_json(path.read_bytes())
            except ValidationError:  # It is damaged, so its table is read again.
                continue
            for stage in checkpoint.stages:
                if stage.record:
                    stage.record.compared_at = checkpoint.read_at
            found[table] = checkpoint.stages
        return found


def note_carried_over(run: Run) -> None:
    """Has the verdict name the tables whose results are from before an interruption. It replaces an earlier note."""
    times = {name: table.compared_at for name, table in run.tables.items() if table.compared_at}
    note = None
    if times:
        subject = "it was" if len(times) == 1 else "they were"
        when = f"{min(times.values()):%Y-%m-%d %H:%M:%S} UTC"
        note = f"changes to {listed(list(times))} since {subject} compared at {when}, before the run was interrupted"
    for at, result in enumerate(run.results):
        notes = [each for each in result.not_compared if not _CARRIED_OVER.fullmatch(each)]
        if note and result.table in times:
            notes, note = [*notes, note], None
        if notes != result.not_compared:
            run.results[at] = result.model_copy(update={"not_compared": notes})
