"""Spares the sensors of an idle project most of their work, which is to open the warehouse and the lake."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path

import dagster as dg

from platform_assets.core.project import Project
from platform_assets.defs import resources
from platform_assets.defs.dead_runs import end_dead_runs

IDLE_SECONDS = 30

Tick = Callable[[dg.SensorEvaluationContext], dg.SensorResult | dg.SkipReason]


def _version(path: Path) -> tuple[int, int] | None:
    """An empty write-ahead log counts as none, since a reader makes one."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_mtime_ns, status.st_size) if status.st_size else None


def activity(project: Project, instance: dg.DagsterInstance) -> object:
    """Cheap to read. It changes with any run or check, any load or build on this machine, and the project's files."""
    files = [
        *(project.warehouse, Path(f"{project.warehouse}.wal"), project.state, Path(f"{project.state}-wal")),
        *(project.inbox, project.root / ".env", project.data / "silver", project.data / "gold_history"),
        *project.data.glob("metrics/*/*"),
        *project.metric_files,
        *project.sources.glob("*.py"),
    ]
    return instance.event_log_storage.get_maximum_record_id(), project.settings, [_version(file) for file in files]


@dataclass
class Pace:
    """A project is idle after IDLE_SECONDS with no activity. It still gets a full look that often, for what leaves no sign."""

    seen: object = None
    changed_at: float = 0
    looked_at: float = 0

    def is_due(self, seen: object) -> bool:
        now = time.monotonic()
        if seen != self.seen:
            self.seen, self.changed_at = seen, now
        if now - self.changed_at >= IDLE_SECONDS > now - self.looked_at:
            return False
        self.looked_at = now
        return True


def paced(tick: Tick) -> Tick:
    """Between the full looks at an idle project, the sensor repeats why it last did nothing."""
    pace = Pace()
    reason: str | None = None

    @wraps(tick)
    def paced_tick(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        nonlocal reason
        project = resources.open_project(context.resources)
        end_dead_runs(project, context.instance)
        if not pace.is_due(activity(project, context.instance)) and reason:
            return dg.SkipReason(reason)
        reason = None  # A tick that fails is not one to repeat.
        result = tick(context)
        skip = result if isinstance(result, dg.SkipReason) else result.skip_reason
        reason = skip.skip_message if skip else None
        return result

    return paced_tick
