"""What every step does: it opens the project, is traced, reports its result, and fails in plain words."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import dagster as dg

from platform_assets import telemetry
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.redaction import without_secrets
from platform_assets.defs import liveness, results
from platform_assets.defs.resources import open_project
from platform_assets.services import alerts

SHOWN_CHARACTERS = 2000
SHOWN_ROWS = 50
SHOWN_MESSAGES = 20

StepContext = dg.AssetExecutionContext | dg.AssetCheckExecutionContext | dg.OpExecutionContext


@dataclass(frozen=True)
class Step:
    context: StepContext
    project: Project
    span: telemetry.Span

    def report(self, result: object) -> None:
        results.record(self.context.instance, self.context.run, result)


@contextmanager
def open_step(context: StepContext) -> Iterator[Step]:
    """An error of the platform reaches the webhook, and fails the step with a message that holds no secret."""
    run = context.run
    try:
        project = open_project(context.resources)
        if context.job_def.executor_def.name in liveness.IN_PROCESS_EXECUTORS:
            liveness.hold_until_exit(project, context.instance, run.run_id)
        with telemetry.run(project, run.job_name, run.run_id) as span:
            yield Step(context, project, span)
    except Exception as error:
        is_ours = isinstance(error, CouldNotRun | OSError)
        # Only our own messages are known to hold no secret and no row.
        cause = str(error) if is_ours else f"Unexpected {type(error).__name__}. The run's log in Dagster has the rest."
        with suppress(CouldNotRun):
            alerts.notify_error(open_project(context.resources), f"{run.job_name} could not run", cause, run.run_id)
        if is_ours:
            raise dg.Failure(cause) from None
        trace = traceback.format_exc()
        if without_secrets(trace) == trace:
            raise
        message = without_secrets(f"{type(error).__name__}: {error}")
        raise dg.Failure(message, {"traceback": without_secrets(trace)}) from None


def failure(message: object) -> dg.Failure:
    """For bad data, which no retry can help."""
    return dg.Failure(str(message), allow_retries=False)


def asset_job(name: str, assets: Sequence[dg.AssetsDefinition], description: str) -> Any:
    """Without the monitors, which are checks of these assets too, and have a job of their own."""
    selection = dg.AssetSelection.assets(*assets).without_checks() | dg.AssetSelection.checks(*assets)
    return dg.define_asset_job(name, selection, description=description)


def table(rows: Sequence[Mapping[str, object]]) -> dg.MetadataValue:
    """Table metadata, not Markdown: the UI then shows whatever a cell holds as plain text."""

    def shown(value: object) -> str:
        text = "" if value is None else str(value)
        return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}... ({len(text):,} characters)"

    if not rows:
        return dg.MetadataValue.text("none")
    return dg.MetadataValue.table([dg.TableRecord({name: shown(value) for name, value in row.items()}) for row in rows])


def cut_table(
    name: str, rows: Sequence[Mapping[str, object]], link: str, limit: int = SHOWN_ROWS, total: int | None = None
) -> dict[str, dg.MetadataValue]:
    """The first rows under `name`, and how many more are at `link`. Give `total` if `rows` are not all of them."""
    shown = rows[:limit]
    more = (len(rows) if total is None else total) - len(shown)
    if more <= 0:
        return {name: table(shown)}
    return {
        name: table(shown),
        f"{name}_not_shown": dg.MetadataValue.text(f"{more:,} more"),
        f"{name}_see_all": dg.MetadataValue.url(link),
    }


def cut_messages(messages: Sequence[str], link: str, limit: int = SHOWN_MESSAGES) -> list[str]:
    if len(messages) <= limit:
        return list(messages)
    return [*messages[:limit], f"And {len(messages) - limit:,} more. See {link}"]
