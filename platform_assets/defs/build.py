"""Builds the Definitions of a project folder: to merge into another Dagster project, or to stand alone.

Metrics and migrations are imported late, since a command about files needs neither.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

import dagster as dg

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Overrides, Project
from platform_assets.core.redaction import passwords_in
from platform_assets.defs import resources
from platform_assets.defs.cluster.executor import execution_of
from platform_assets.defs.ingest import sensor
from platform_assets.defs.ingest.assets import JOB, ingest_assets
from platform_assets.defs.ingest.discard import discard_job
from platform_assets.defs.ingest.freshness import freshness_sensor
from platform_assets.defs.ingest.outbox import outbox_sensor
from platform_assets.defs.ingest.undo import undo_job
from platform_assets.defs.ingest.unmatched import inbox_definitions
from platform_assets.defs.pull.assets import pull_definitions
from platform_assets.defs.resources import InboxResource, LakeResource, ProjectResource, WarehouseResource
from platform_assets.defs.retention.job import retention_definitions
from platform_assets.defs.steps import asset_job
from platform_assets.ingestion.inbox.freshness import is_expected
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.services import broker
from platform_assets.services.sources import sources_of
from platform_assets.starter.example import EXAMPLE

log = logging.getLogger(__name__)

Definitions = dg.Definitions  # For annotations in modules that do not import Dagster.


def embedded_definitions(
    folder: Path | None,
    *,
    ingest: bool,
    metrics: bool,
    gmv: bool,
    migrations: bool,
    warehouse: WarehouseResource | None,
    lake: LakeResource | None,
    inbox: InboxResource | None,
) -> dg.Definitions:
    """They set no IO manager and no executor, so the host's apply. They leave out the examples of an empty project."""
    if warehouse and warehouse.url and not isinstance(warehouse.url, dg.EnvVar) and passwords_in(warehouse.url):
        raise ConfigError("Dagster would store and show the password in the warehouse's url. Give it as a dg.EnvVar.")
    project = Project.open(folder, overrides=Overrides(gmv=gmv))
    sources = [source for source in sources_of(project) if source is not EXAMPLE]
    parts = _metric_parts(project, sources, with_custom=metrics)
    if ingest and sources:
        parts.append(ingest_definitions(project, sources))
    if migrations:
        parts += _migration_parts(project, project.migration_configs)
    if not parts:
        log.warning("%s gives no definitions. Check the path of the project folder.", project.root)
    return dg.Definitions.merge(dg.Definitions(), *parts, _resources(project, warehouse, lake, inbox))


def standalone_definitions(project: Project) -> dg.Definitions:
    from platform_assets.services.migration.configs import declared_configs

    sources, on_workers = sources_of(project), project.variables.is_set(broker.VARIABLE)
    return runnable(
        project,
        ingest_definitions(project, sources),
        retention_definitions(),
        *_metric_parts(project, sources, with_custom=True),
        *_migration_parts(project, declared_configs(project), on_workers),
    )


def runnable(project: Project, *parts: dg.Definitions) -> dg.Definitions:
    """Adds the resources, the IO manager and the executor."""
    return dg.Definitions.merge(*parts, _resources(project), execution_of(project))


def _metric_parts(project: Project, sources: Sequence[Source], with_custom: bool) -> list[dg.Definitions]:
    from platform_assets.defs.metrics.definitions import custom_definitions, metric_definitions
    from platform_assets.metrics.gmv.metric import gmv_spec

    parts = []
    if project.settings.gmv.enabled:
        parts.append(metric_definitions(gmv_spec(project.settings.gmv)))
    if with_custom:
        parts += custom_definitions(project, sources)
    return parts


def _migration_parts(project: Project, configs: Sequence[Path], on_workers: bool = False) -> list[dg.Definitions]:
    from platform_assets.defs.migration.assets import migration_definitions
    from platform_assets.defs.migration.specs import migrations_of

    return [migration_definitions(migration, on_workers) for migration in migrations_of(project, configs)]


def ingest_definitions(project: Project, sources: Sequence[Source]) -> dg.Definitions:
    files = [source for source in sources if not isinstance(source, DatabaseSource)]
    databases = [source for source in sources if isinstance(source, DatabaseSource)]
    parts = [
        dg.Definitions(
            jobs=[undo_job(sources, project.console), discard_job(sources)], sensors=[outbox_sensor(sources)]
        )
    ]
    if files:
        parts += [_file_definitions(project, files), inbox_definitions(files)]
    if databases:
        parts.append(pull_definitions(databases, sources))
    return dg.Definitions.merge(dg.Definitions(), *parts)


def _file_definitions(project: Project, sources: Sequence[Source]) -> dg.Definitions:
    assets = ingest_assets(sources, project.settings.gmv.monitors.quiet_hours)
    sensors = [sensor.inbox_sensor(sources)]
    expected = [source for source in sources if is_expected(source)]
    if expected:
        sensors.append(freshness_sensor(expected))
    jobs = [asset_job(JOB, [assets], "Loads the files in the inbox.")]
    return dg.Definitions(assets=[assets], jobs=jobs, sensors=sensors)


def _resources(
    project: Project,
    warehouse: WarehouseResource | None = None,
    lake: LakeResource | None = None,
    inbox: InboxResource | None = None,
) -> dg.Definitions:
    return dg.Definitions(
        resources={
            resources.PROJECT: ProjectResource(folder=str(project.root), gmv=project.overrides.gmv),
            resources.WAREHOUSE: warehouse or WarehouseResource(),
            resources.LAKE: lake or LakeResource(),
            resources.INBOX: inbox or InboxResource(),
        }
    )
