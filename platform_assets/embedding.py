"""`build_definitions`. It imports Dagster only when it is called."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from platform_assets.defs.build import Definitions
    from platform_assets.defs.resources import InboxResource, LakeResource, WarehouseResource


def build_definitions(
    project: str | PathLike[str] | None = None,
    *,
    ingest: bool = True,
    metrics: bool = True,
    gmv: bool = True,
    migrations: bool = True,
    warehouse: "WarehouseResource | None" = None,
    lake: "LakeResource | None" = None,
    inbox: "InboxResource | None" = None,
) -> "Definitions":
    """The Dagster definitions of a project folder, to merge with your own. They set no IO manager and no executor.

    Each flag leaves a part out: the sources' assets, the metrics in `metrics/`, GMV with its feeds, and the migration
    checks. `warehouse`, `lake` and `inbox` take the place of the project's own settings for those.
    """
    from platform_assets.defs.build import embedded_definitions

    return embedded_definitions(
        None if project is None else Path(project),
        ingest=ingest,
        metrics=metrics,
        gmv=gmv,
        migrations=migrations,
        warehouse=warehouse,
        lake=lake,
        inbox=inbox,
    )
