"""Builds the Definitions of a project folder."""

import dagster as dg
from dagster_duckdb import DuckDBResource

from platform_assets.core.project import Project
from platform_assets.defs.cluster.executor import execution_of
from platform_assets.defs.ingest import sensor
from platform_assets.defs.ingest.assets import ingest_assets, undo_job
from platform_assets.defs.ingest.freshness import freshness_sensor
from platform_assets.defs.ingest.outbox import outbox_sensor
from platform_assets.defs.metrics.definitions import custom_definitions, metric_definitions
from platform_assets.defs.migration.assets import definitions_of
from platform_assets.defs.migration.specs import Migration, declared, migrations_of
from platform_assets.defs.steps import Outcomes, ProjectResource, asset_job
from platform_assets.ingestion.inbox.freshness import is_expected
from platform_assets.ingestion.sources.source import Source
from platform_assets.metrics.gmv.metric import gmv_spec
from platform_assets.metrics.metric import MetricSpec
from platform_assets.services.sources import sources_of


def _files(project: Project, sources: list[Source]) -> dg.Definitions:
    ingest, expected = (
        ingest_assets(sources, project.settings.gmv.monitors.quiet_hours),
        list(filter(is_expected, sources)),
    )
    return dg.Definitions(
        assets=[ingest],
        jobs=[asset_job(sensor.JOB, [ingest], "Loads the files in the inbox."), undo_job(sources)],
        sensors=[
            sensor.inbox_sensor(sources),
            outbox_sensor(sources),
            *([freshness_sensor(expected)] if expected else []),
        ],
    )


def build_definitions(project: Project, outcomes: Outcomes | None = None) -> dg.Definitions:
    spread = project.variables.is_set("CELERY_BROKER_URL")
    migrations = [definitions_of(each, spread) for each in migrations_of(project, declared(project))]
    sources = sources_of(project)
    metrics = [metric_definitions(gmv_spec(project.settings.gmv)), *custom_definitions(project, sources)]
    return dg.Definitions.merge(_files(project, sources), *metrics, *migrations, _shared(project, outcomes))


def ingest_definitions(project: Project, sources: list[Source], outcomes: Outcomes) -> dg.Definitions:
    return dg.Definitions.merge(_files(project, sources), _shared(project, outcomes))


def one_metric_definitions(
    project: Project, sources: list[Source], spec: MetricSpec, outcomes: Outcomes
) -> dg.Definitions:
    return dg.Definitions.merge(_files(project, sources), metric_definitions(spec), _shared(project, outcomes))


def migration_definitions(project: Project, migration: Migration, outcomes: Outcomes) -> dg.Definitions:
    """Just one config's. The file may lie anywhere, and a fault in a source does not stand in its way."""
    return dg.Definitions.merge(definitions_of(migration), _shared(project, outcomes))


def _shared(project: Project, outcomes: Outcomes | None) -> dg.Definitions:
    resources = {
        "project": ProjectResource(folder=str(project.root)),
        "duckdb": DuckDBResource(database=":memory:"),
        "outcomes": outcomes or Outcomes(),
    }
    return dg.Definitions.merge(dg.Definitions(resources=resources), execution_of(project))
