"""Builds the Definitions of a project folder."""

from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from platform_assets.core.project import Project
from platform_assets.defs.catalog import sources_of
from platform_assets.defs.cluster.executor import execution_of
from platform_assets.defs.gmv import automation, gold, monitors, serving, silver
from platform_assets.defs.gmv.rebuild import rebuild_gmv
from platform_assets.defs.ingest import sensor
from platform_assets.defs.ingest.assets import ingest_assets, undo_job
from platform_assets.defs.ingest.freshness import freshness_sensor
from platform_assets.defs.ingest.outbox import outbox_sensor
from platform_assets.defs.migration.assets import definitions_of
from platform_assets.defs.migration.specs import Migration, declared, migrations_of
from platform_assets.defs.steps import Outcomes, ProjectResource
from platform_assets.ingestion.freshness import is_expected
from platform_assets.ingestion.sources import Source


def _job(name: str, assets: dg.AssetsDefinition, description: str) -> Any:
    """Without the monitors, which are checks of these assets too, and have a job of their own."""
    return dg.define_asset_job(
        name,
        dg.AssetSelection.assets(assets).without_checks() | dg.AssetSelection.checks(assets),
        description=description,
    )


def _files(project: Project, sources: list[Source]) -> dg.Definitions:
    ingest, expected = (
        ingest_assets(sources, project.settings.gmv.monitors.quiet_hours),
        list(filter(is_expected, sources)),
    )
    return dg.Definitions(
        assets=[ingest],
        jobs=[_job(sensor.JOB, ingest, "Loads the files in the inbox."), undo_job(sources)],
        sensors=[
            sensor.inbox_sensor(sources),
            outbox_sensor(sources),
            *([freshness_sensor(expected)] if expected else []),
        ],
    )


def _gmv(project: Project, sources: list[Source]) -> dg.Definitions:
    daily_gmv, served = gold.gold_asset(project.settings.gmv, sources), project.settings.gmv.serve
    return dg.Definitions(
        assets=[silver.purchase_clean, daily_gmv, *[serving.served_gmv] * served],
        asset_checks=[monitors.gmv_monitors],
        jobs=[
            _job(silver.JOB, silver.purchase_clean, "Brings silver up to date with bronze."),
            _job(gold.JOB, daily_gmv, "Publishes daily GMV, unless gold is held."),
            dg.define_asset_job(
                monitors.JOB, dg.AssetSelection.checks(monitors.gmv_monitors), description="Runs GMV's monitors."
            ),
            rebuild_gmv,
            *[_job(serving.JOB, serving.served_gmv, "Publishes gold to the warehouse, and proves it there.")] * served,
        ],
        sensors=[
            automation.silver_on_arrival,
            automation.gold_when_due,
            monitors.monitors_after_gold,
            *[serving.serve_when_published] * served,
        ],
        schedules=[automation.silver_hourly, automation.gold_daily, monitors.monitors_hourly],
    )


def build_definitions(project: Project, outcomes: Outcomes | None = None) -> dg.Definitions:
    spread = project.variables.is_set("CELERY_BROKER_URL")
    migrations = [definitions_of(each, spread) for each in migrations_of(project, declared(project))]
    sources = sources_of(project)
    return dg.Definitions.merge(
        _files(project, sources), _gmv(project, sources), *migrations, _shared(project, outcomes)
    )


def ingest_definitions(project: Project, sources: list[Source], outcomes: Outcomes) -> dg.Definitions:
    return dg.Definitions.merge(_files(project, sources), _shared(project, outcomes))


def gmv_definitions(project: Project, sources: list[Source], outcomes: Outcomes) -> dg.Definitions:
    return dg.Definitions.merge(_files(project, sources), _gmv(project, sources), _shared(project, outcomes))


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
