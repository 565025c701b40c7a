"""What the assets share: their resources, how a step fails, and how rows are shown in the UI."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dagster as dg

from platform_assets import telemetry
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.redaction import without_secrets
from platform_assets.ingestion.load.outcome import Outcome
from platform_assets.services import alerts

SHOWN_CHARACTERS = 2000


@dataclass
class Outcomes:
    """Carries what a run did back to the command that started it."""

    found: list[object] = field(default_factory=list)


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The project folder. Settings are read at each use, so a sensor and the runs it starts agree on them."""

    folder: str

    def open(self) -> Project:
        return Project.open(Path(self.folder))


def asset_job(name: str, assets: Sequence[dg.AssetsDefinition], description: str) -> Any:
    """Without the monitors, which are checks of these assets too, and have a job of their own."""
    selection = dg.AssetSelection.assets(*assets).without_checks() | dg.AssetSelection.checks(*assets)
    return dg.define_asset_job(name, selection, description=description)


def failure(message: object) -> dg.Failure:
    return dg.Failure(str(message), allow_retries=False)


@contextmanager
def plain_failures(
    outcomes: Outcomes, context: dg.AssetExecutionContext | dg.OpExecutionContext, project: ProjectResource
) -> Iterator[None]:
    """A fault of the platform reaches the webhook, and the command that started the run. The step is traced."""
    try:
        with telemetry.run(project.open(), context.run.job_name, context.run.run_id) as span:
            earlier = len(outcomes.found)
            yield
            for found in outcomes.found[earlier:]:
                _describe(span, found)
    except Exception as error:
        expected = isinstance(error, CouldNotRun | OSError)
        # Only our own messages are known to hold no secret and no row.
        cause = str(error) if expected else f"Unexpected {type(error).__name__}. The run's log in Dagster has the rest."
        with suppress(CouldNotRun):
            alerts.notify_error(project.open(), f"{context.run.job_name} could not run", cause, context.run.run_id)
        if not expected:
            if (hidden := without_secrets(told := traceback.format_exc())) == told:
                raise
            raise dg.Failure(without_secrets(f"{type(error).__name__}: {error}"), {"traceback": hidden}) from None
        outcomes.found.append(error)
        raise dg.Failure(cause) from None


def _describe(span: telemetry.Span, found: object) -> None:
    if not isinstance(found, Outcome):
        span.describe(found)
        return
    rejected = sum(load.status == "rejected" for load in found.loads)
    span.set(
        status="failed" if found.errors else "rejected" if rejected else "done",
        files=len(found.loads),
        files_rejected=rejected,
        rows_read=sum(load.rows_read for load in found.loads),
        rows_invalid=sum(load.rows_invalid for load in found.loads),
    )


def table(rows: Sequence[Mapping[str, object]]) -> dg.MetadataValue:
    """Table metadata, not Markdown: the UI then shows whatever a cell holds as plain text."""

    def shown(value: object) -> str:
        text = "" if value is None else str(value)
        return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}... ({len(text):,} characters)"

    if not rows:
        return dg.MetadataValue.text("none")
    return dg.MetadataValue.table([dg.TableRecord({name: shown(value) for name, value in row.items()}) for row in rows])
