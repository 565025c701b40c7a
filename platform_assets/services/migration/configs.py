"""Which migration configs a project has, and which one a person means."""

from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.starter import example_migration


def declared_configs(project: Project) -> list[Path]:
    """A project that declares nothing of its own shows the packaged example."""
    if project.migration_configs or any(project.sources.glob("*.py")):
        return project.migration_configs
    return [example_migration.config_in(project)]


def find_config(project: Project, given: Path | None, must_exist: bool = True) -> Path:
    """A relative path is from the current folder, or else from the project's. With none, it is the only config."""
    if not given:
        own = project.migration_configs
        if not own and any(project.variables.is_set(f"SOURCE_DB_{name}") for name in ("URI", "URL", "NAME")):
            raise ConfigError(
                f"{project.migrations} has no config. To compare the databases in SOURCE_DB_* and TARGET_DB_*, "
                "run `platform-assets validate --auto`. Or name a config with -c."
            )
        if len(own) != 1:
            names = ", ".join(path.name for path in own) or "none"
            raise ConfigError(f"Name the config with -c. {project.migrations} has {names}.")
        return own[0].resolve()
    path = next((each for each in (given, project.root / given) if each.is_file()), given)
    if must_exist and not path.is_file():
        raise ConfigError(f"There is no config {given}. Check the path.")
    return path.resolve()
