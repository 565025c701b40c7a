"""Pulls some of a project's database sources, one after another. The puller is imported late, as it needs polars."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from platform_assets import telemetry
from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.state import open_state
from platform_assets.core.wording import listed
from platform_assets.ingestion.load.outcome import Outcome
from platform_assets.ingestion.load.pull.outcome import CopyCheck, PullOutcome
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.services import alerts
from platform_assets.services.ingest import open_stores

if TYPE_CHECKING:
    from platform_assets.ingestion.load.pull.puller import Puller


def database_sources(sources: Sequence[Source], name: str | None = None) -> list[DatabaseSource]:
    """Returns the one of this name, or all of them. Raises ConfigError if there is none."""
    declared = [source for source in sources if isinstance(source, DatabaseSource)]
    if not declared:
        raise ConfigError("There is nothing to pull. Declare a DatabaseSource in sources/.")
    found = [source for source in declared if name is None or source.table_name.lower() == name.lower()]
    if not found:
        raise ConfigError(
            f"There is no database source {name}. Choose from {listed([s.table_name for s in declared])}."
        )
    return found


@contextmanager
def _open_puller(project: Project, source: DatabaseSource, run_id: str | None) -> Iterator["Puller"]:
    from platform_assets.ingestion.load.pull.puller import Puller
    from platform_assets.services.pull.endpoints import endpoint_of
    from platform_assets.services.pull.origin import DatabaseOrigin

    origin = DatabaseOrigin(source, endpoint_of(project, source.url))
    with open_stores(project) as stores:
        yield Puller(stores, source, origin, run_id)


def pull(
    project: Project, all_sources: Sequence[Source], sources: Sequence[DatabaseSource], run_id: str, full: bool = False
) -> PullOutcome:
    """Also notifies the sources' owners and the webhook. A source that cannot be read does not stop the others."""
    outcome = PullOutcome()
    alerts.expect_mail(project, open_state(project), run_id)
    for source in sources:
        try:
            with telemetry.span("pull", source=source.table_name), _open_puller(project, source, run_id) as puller:
                outcome.pulls.append(puller.pull(full))
        except (CouldNotRun, OSError) as error:
            outcome.errors.append(f"The pull of {source.table_name} did not finish. {error}")
    alerts.notify(project, all_sources, run_id, alerts.summary(project, Outcome(outcome.loads, outcome.errors), []))
    return outcome


def check_copy(project: Project, source: DatabaseSource) -> CopyCheck:
    with _open_puller(project, source, None) as puller:
        return puller.check()
