"""What Dagster loads: the Definitions of the project in `$PLATFORM_ASSETS_PROJECT`, or else the current folder."""

from platform_assets.core.project import Project
from platform_assets.defs.build import standalone_definitions

__all__ = ["defs"]

defs = standalone_definitions(Project.open())
