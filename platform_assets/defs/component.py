"""A project folder as a Dagster Component, for projects made by `dg`."""

import dagster as dg
from pydantic import Field


class PlatformComponent(dg.Component, dg.Model, dg.Resolvable):
    """Loads files, publishes daily metrics and checks migrations, as a Platform Assets project folder declares them."""

    project: str = Field(default=".", description="The project folder, from the root of the Dagster project.")
    ingest: bool = Field(default=True, description="The sources' assets, jobs and sensors.")
    metrics: bool = Field(default=True, description="The metrics in metrics/.")
    gmv: bool = Field(default=True, description="The built-in metric GMV, and its feeds.")
    migrations: bool = Field(default=True, description="The migration checks in migrations/.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        from platform_assets.defs.build import embedded_definitions  # Any import of `defs` would wait for it.

        return embedded_definitions(
            context.project_root / self.project,
            ingest=self.ingest,
            metrics=self.metrics,
            gmv=self.gmv,
            migrations=self.migrations,
            warehouse=None,
            lake=None,
            inbox=None,
        )
