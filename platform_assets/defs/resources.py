"""The project, and its warehouse, lake and inbox, as Dagster resources.

A field that is left unset takes its value from the project's own settings, as the command line does.
"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Overrides, Project

if TYPE_CHECKING:
    from platform_assets.api import Platform

# The keys carry our name, so that none clashes with a resource of the project that merges ours.
PROJECT, WAREHOUSE, LAKE, INBOX = (f"platform_assets_{name}" for name in ("project", "warehouse", "lake", "inbox"))
KEYS = {PROJECT, WAREHOUSE, LAKE, INBOX}
RESOURCE_KEYS = frozenset(KEYS)  # For users.


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The project folder. Its settings are read at each use, so a sensor and the runs it starts agree on them."""

    folder: str
    gmv: bool = Field(default=True, description="False leaves GMV out, whatever the settings say.")


class WarehouseResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Where tables, the load log and the DLQ are stored."""

    url: str | None = Field(default=None, description="A server, in place of DATABASE_URL. Give it as an EnvVar.")
    duckdb: DuckDBResource | None = Field(default=None, description="A DuckDB file, in place of the project's own.")


class LakeResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Where bronze, silver, gold and history are stored."""

    path: str | None = Field(default=None, description="A folder or an s3:// URL, in place of LAKE_PATH.")
    # dagster-aws's S3Resource, in place of the AWS_ variables.
    s3: dg.ResourceDependency[Any] = None  # type: ignore[assignment]


class InboxResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Where files arrive, and where they end."""

    path: str | None = Field(default=None, description="In place of DIRECTORY_PATH.")
    archive_path: str | None = Field(default=None, description="In place of ARCHIVE_PATH.")
    duplicates_path: str | None = Field(default=None, description="In place of DUPLICATE_FILES_PATH.")
    # dagster-aws's S3Resource, in place of the AWS_ variables.
    s3: dg.ResourceDependency[Any] = None  # type: ignore[assignment]


def _overrides(warehouse: WarehouseResource, lake: LakeResource, inbox: InboxResource) -> Overrides:
    if warehouse.url and warehouse.duckdb:
        raise ConfigError("WarehouseResource has both a url and a duckdb. Give it one.")
    given = {
        "DATABASE_URL": "" if warehouse.duckdb else warehouse.url,
        "LAKE_PATH": lake.path,
        "DIRECTORY_PATH": inbox.path,
        "ARCHIVE_PATH": inbox.archive_path,
        "DUPLICATE_FILES_PATH": inbox.duplicates_path,
    }
    if warehouse.duckdb and ":" in warehouse.duckdb.database:
        raise ConfigError("The warehouse's DuckDBResource must name a file on disk. Give its path as `database`.")
    return Overrides(
        variables={name: value for name, value in given.items() if value is not None},
        warehouse_file=Path(warehouse.duckdb.database).resolve() if warehouse.duckdb else None,
        lake_s3_client=lake.s3.get_client if lake.s3 else None,
        inbox_s3_client=inbox.s3.get_client if inbox.s3 else None,
    )


def open_project(resources: Any) -> Project:
    """`resources` are those of a step, a sensor or a schedule that requires `KEYS`."""
    project = getattr(resources, PROJECT)
    overrides = _overrides(*(getattr(resources, key) for key in (WAREHOUSE, LAKE, INBOX)))
    return Project.open(Path(project.folder), overrides=replace(overrides, gmv=project.gmv))


def platform_of(context: Any) -> "Platform":
    """For an asset of your own that has `required_resource_keys=RESOURCE_KEYS`: the project as our assets see it."""
    from platform_assets.api import Platform

    return Platform._of(open_project(context.resources))
