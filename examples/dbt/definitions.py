"""A Dagster project that has dbt models of its own, and merges in a Platform Assets project for them to build on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_dbt import DbtCliResource, DbtProject, dbt_assets

from platform_assets import build_definitions

HERE = Path(__file__).parent

analytics = DbtProject(HERE / "analytics")
analytics.prepare_if_dev()  # Outside `dagster dev`, run `dbt parse` first to write the manifest.


@dbt_assets(manifest=analytics.manifest_path, project=analytics)
def dbt_models(context: dg.AssetExecutionContext, dbt: DbtCliResource) -> Iterator[Any]:
    yield from dbt.cli(["build"], context=context).stream()


# Dagster allows one Definitions object at a module's top level, so the project's own gets no name.
defs = dg.Definitions.merge(
    dg.Definitions(
        assets=[dbt_models],
        jobs=[dg.define_asset_job("build_dbt_models", selection=[dbt_models])],
        resources={"dbt": DbtCliResource(project_dir=analytics)},
    ),
    build_definitions(HERE / "platform", gmv=False, migrations=False),
)
