"""An attempt in steps that share no disk: one dispatches it, several check tables, and the last applies the gates.

A step stores what each stage found in its tables, and the last one replays that through the gates.
"""

import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from platform_assets.core.errors import CouldNotRun
from platform_assets.migration.run.attempts import Attempt, StageResults
from platform_assets.migration.run.record import Run
from platform_assets.migration.run.run_store import RECORD, fetch, id_at
from platform_assets.migration.run.validation import Validation

_STEPS, _ATTEMPT, _NOTIFIED = "migration_steps", "attempt.json", "told"
_ABANDONED_AFTER = timedelta(days=7)  # Until then, a run that failed can be repeated from its failure.
_LATEST_RUNS = 50


class _Dispatch(BaseModel):
    attempt: Attempt
    token: str  # Distinguishes its steps' results from those of an attempt that it replaced.
    record: str  # A digest of the run's record at the time.
    at: datetime


class _StepResults(BaseModel):
    token: str
    stages: dict[str, list[StageResults]]  # By table, from stage 0 on.


@dataclass(frozen=True)
class DistributedValidation:
    validation: Validation
    config: Path
    key: str  # The same in every step.

    @property
    def _folder(self) -> str:
        return f"{_STEPS}/{self.key}"

    def new_id(self, launched: datetime) -> str:
        """The same each time, so that a first step that starts again opens no second run."""
        own = hashlib.sha256(f"{self.validation.dagster_run_id} {self.key}".encode()).hexdigest()
        return f"{id_at(launched)}-{own[:8]}"

    def dispatch(self, attempt: Attempt) -> None:
        now = datetime.now(UTC)
        self._write(
            _ATTEMPT, _Dispatch(attempt=attempt, token=uuid.uuid4().hex, record=self._digest(attempt.run), at=now)
        )
        for key in {name.split("/")[1] for name in self.validation.run_store.files.names(_STEPS)} - {self.key}:
            with suppress(CouldNotRun, FileNotFoundError):  # It has just ended, and clears up after itself.
                other = replace(self, key=key)
                if now - other._read_dispatch().at > _ABANDONED_AFTER:
                    other.clear()

    def check(self, step: str, is_assigned: Callable[[str], bool], scratch: Path) -> list[str]:
        """Returns the tables that it checked."""
        dispatched = self._read_dispatch()
        attempt, run = dispatched.attempt, dispatched.attempt.run
        if run.state == "rejected" or not any(map(is_assigned, run.plan.subjects)):
            return []
        stages = self.validation.check(self.validation.config_for(run), attempt, scratch, is_assigned)
        self._write(f"{step}.notes.json", _StepResults(token=dispatched.token, stages=stages))
        return list(stages)

    def gather(self, notify: Callable[[Run], None]) -> Run:
        """`notify` gets the finished run, unless an earlier start of this step has already sent it."""
        files = self.validation.run_store.files
        names = files.names(self._folder)
        if f"{self._folder}/{_ATTEMPT}" not in names:
            latest = islice(self.validation.run_store.versions(), _LATEST_RUNS)
            for run in filter(None, (self.validation.own_run(run_id, self.config) for run_id in latest)):
                if run.state != "running":  # An earlier start came as far as clearing up.
                    return run
        run = self._through_gates()
        marker = f"{self._folder}/{self.validation.dagster_run_id}.{_NOTIFIED}"
        if marker not in names:
            notify(run)
            with files.writing(marker) as temp_file:
                temp_file.touch()
        return run

    def _through_gates(self) -> Run:
        dispatched = self._read_dispatch()
        attempt, run, validation = dispatched.attempt, dispatched.attempt.run, self.validation
        with validation.lock(run.run_id):
            if self._digest(run) != dispatched.record:
                stored = validation.own_run(run.run_id, self.config)
                if stored:
                    return validation.record(stored)
                raise CouldNotRun(f"{run.run_id} was decided or started again meanwhile, so this attempt is dropped.")
            if run.state == "rejected":
                return validation.record(run)
            found = self._read_results(dispatched.token)
            return validation.record(validation.apply_gates(validation.config_for(run), attempt, found))

    def clear(self) -> None:
        """The attempt goes first: without it, what is left is never read."""
        files = self.validation.run_store.files
        for name in sorted(files.names(self._folder), key=lambda name: not name.endswith(_ATTEMPT)):
            files.remove(name)

    def _digest(self, run: Run) -> str:
        return hashlib.sha256(self.validation.run_store.file(run.run_id, RECORD).read_bytes()).hexdigest()

    def _write(self, name: str, model: BaseModel) -> None:
        with self.validation.run_store.files.writing(f"{self._folder}/{name}") as temp_file:
            temp_file.write_text(model.model_dump_json(), encoding="utf-8")

    def _read_dispatch(self) -> _Dispatch:
        files = self.validation.run_store.files
        path = fetch(files, f"{self._folder}/{_ATTEMPT}")
        if not path.exists():
            raise CouldNotRun(
                f"{files.location} has no validation in progress for this run. "
                "Launch the job from its first step, with the same LAKE_PATH on every worker."
            )
        return _Dispatch.model_validate_json(path.read_bytes())

    def _read_results(self, token: str) -> dict[str, list[StageResults]]:
        files = self.validation.run_store.files
        files.refresh(f"{self._folder}/")
        paths = (files.root / self._folder).glob("*.notes.json")
        steps = [_StepResults.model_validate_json(path.read_bytes()) for path in paths]
        return {name: found for each in steps if each.token == token for name, found in each.stages.items()}
