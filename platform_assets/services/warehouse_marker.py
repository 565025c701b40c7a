"""Keeps a project's loads in one warehouse, when a Dagster resource names it and so the command line cannot know it."""

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.redaction import passwords_in, redacted
from platform_assets.storage.atomic import replacing
from platform_assets.storage.locks import local_lock


def _location(project: Project) -> str:
    secret = project.deployment.database_url
    if not secret:
        return str(project.warehouse)
    url = secret.get_secret_value()
    return redacted(url.partition("?")[0], passwords_in(url))


def require_same_warehouse(project: Project) -> None:
    """Call it before a write. A load into another warehouse would be missing from the first, with no error."""
    marker, overrides = project.data / "warehouse.txt", project.overrides
    if marker.exists():
        recorded = marker.read_text(encoding="utf-8")
        if recorded != _location(project):
            raise ConfigError(
                f"A Dagster resource has put this project's loads in {recorded}, and this would use "
                f"{_location(project)}. Load through Dagster, or name the same warehouse. If you have moved it, "
                f"delete {marker}."
            )
    elif overrides.warehouse_file or overrides.variables.get("DATABASE_URL"):
        with local_lock(project.work, "warehouse location"), replacing(marker) as temp_file:
            temp_file.write_text(_location(project), encoding="utf-8")
