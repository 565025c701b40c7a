"""Builds the Definitions of a project folder."""

import dagster as dg
from dagster_duckdb import DuckDBResource

from platform_assets.core.project import Project
from platform_assets.defs.catalog import sources_of
from platform_assets.defs.gmv import automation, gold, silver
from platform_assets.defs.ingest import sensor
from platform_assets.defs.ingest.assets import ingest_assets, undo_job
from platform_assets.defs.ingest.freshness import freshness_sensor
from platform_assets.defs.ingest.outbox import outbox_sensor
from platform_assets.defs.migration.assets import definitions_of
from platform_assets.defs.migration.specs import Migration, declared, migrations_of
from platform_assets.defs.steps import Outcomes, ProjectResource
from platform_assets.ingestion.freshness import is_expected


def _files_and_gmv(project: Project) -> dg.Definitions:
    sources = sources_of(project)
    ingest, daily_gmv = ingest_assets(sources), gold.gold_asset(project.settings.gmv.start_date, sources)
    expected = list(filter(is_expected, sources))
    return dg.Definitions(
        assets=[ingest, silver.purchase_clean, daily_gmv],
        jobs=[
            dg.define_asset_job(sensor.JOB, [ingest], description="Loads the files in the inbox."),
            dg.define_asset_job(
                silver.JOB, [silver.purchase_clean], description="Brings silver up to date with bronze."
            ),
            dg.define_asset_job(gold.JOB, [daily_gmv], description="Publishes daily GMV, unless gold is held."),
            undo_job(sources),
        ],
        sensors=[
            sensor.inbox_sensor(sources),
            automation.silver_on_arrival,
            automation.gold_when_due,
            outbox_sensor(sources),
            *([freshness_sensor(expected)] if expected else []),
        ],
        schedules=[automation.silver_hourly, automation.gold_daily],
    )


def build_definitions(project: Project, outcomes: Outcomes | None = None) -> dg.Definitions:
    migrations = map(definitions_of, migrations_of(project, declared(project)))
    return dg.Definitions.merge(_files_and_gmv(project), *migrations, _shared(project, outcomes))


def migration_definitions(project: Project, migration: Migration, outcomes: Outcomes) -> dg.Definitions:
    """Just one config's. The file may lie anywhere, and a fault in a source does not stand in its way."""
    return dg.Definitions.merge(definitions_of(migration), _shared(project, outcomes))


def _shared(project: Project, outcomes: Outcomes | None) -> dg.Definitions:
    return dg.Definitions(
        resources={
            "project": ProjectResource(folder=str(project.root)),
            "duckdb": DuckDBResource(database=":memory:"),
            "outcomes": outcomes or Outcomes(),
            # Assets are stored in the lake and the warehouse. Nothing passes from step to step.
            "io_manager": dg.mem_io_manager,
        },
        # A process per step would add seconds to each, and no job has steps to run side by side.
        executor=dg.in_process_executor,
    )
