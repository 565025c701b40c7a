"""Reads a migration's YAML file: whole for a run, or in outline for Dagster's definitions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from platform_assets.core.config.config_file import read_config
from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import describe_errors
from platform_assets.migration.config.endpoint import FILE_TYPES
from platform_assets.migration.config.migration_config import Config, Outline
from platform_assets.migration.config.variables import resolve_path


def name_of(path: Path, project: Path) -> str:
    """A config's name in runs. Inside the project it is a relative path, so that it is the same on every machine."""
    whole = project / path
    return (whole.relative_to(project) if whole.is_relative_to(project) else whole).as_posix()


def load(path: Path, variables: Mapping[str, str], schema: str | None = None, project: Path | None = None) -> Config:
    """`schema` overrides every table's schema in the target."""
    if not path.is_file():
        raise ConfigError(f"There is no config {path}. Check the path.")
    given = read_config(path, variables)
    _require_tables(given, path)
    try:
        config = Config.model_validate(given)
    except ValidationError as error:
        raise ConfigError(f"{path.name}: {describe_errors(error)}.") from None
    changes: dict[str, Any] = {
        side: each.model_copy(update={"database": str(resolve_path(str(each.database), path.parent))})
        for side, each in (("source", config.source), ("target", config.target))
        if each.type in FILE_TYPES
    }
    if schema:
        changes["tables"] = tuple(table.model_copy(update={"schema_name": schema}) for table in config.tables)
        if len({table.name for table in config.tables}) < len(config.tables):
            raise ConfigError(f"{path.name} has tables of one name in two schemas, so --schema cannot be used with it.")
    config._project = project
    return config.model_copy(update=changes)


def _require_tables(given: object, path: Path) -> None:
    if (
        isinstance(given, dict)
        and {"source", "target"} <= given.keys() <= Config.model_fields.keys()
        and not given.get("tables")
    ):
        raise ConfigError(
            f"{path.name}: tables: give at least one. To have them found for you, set SOURCE_DB_URI and "
            "TARGET_DB_URI, and run `platform-assets validate --auto`."
        )


class _AnyVariable(dict[str, str]):
    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> str:
        return ""


def outline(path: Path, variables: Mapping[str, str]) -> Outline:
    """A variable that is not set is not an error yet. The run will report it."""
    given = read_config(path, _AnyVariable(variables))
    _require_tables(given, path)
    if isinstance(given, dict):
        given = {name: value for name, value in given.items() if name in Outline.model_fields}
    try:
        return Outline.model_validate(given)
    except ValidationError as error:
        raise ConfigError(f"{path.name}: {describe_errors(error)}.") from None
