"""A user's project folder: its settings, and where everything in it lives."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from platform_assets.core.config import environment
from platform_assets.core.config.config_file import read_config
from platform_assets.core.config.deployment import MODELS, Deployment, read_variables
from platform_assets.core.config.settings import Settings
from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.errors import ConfigError
from platform_assets.core.redaction import register_secrets_among
from platform_assets.core.secrets.variables import Variables
from platform_assets.core.wording import describe_errors

log = logging.getLogger(__name__)

SETTINGS_FILE = "platform.yaml"


def project_root(given: Path | None = None) -> Path:
    return (given or environment.folder(environment.PROJECT) or Path.cwd()).resolve()


def _refuse_prefixes(secrets: Iterable[str], state: str) -> None:
    prefix = f"{state.upper()}_"
    for name in secrets:
        if state and name.startswith(prefix):
            raise ConfigError(
                f"{SETTINGS_FILE}: secrets: list {name} without its prefix, as {name.removeprefix(prefix)}."
            )


def _warn_of_unused_prod(state: str, names: Iterable[str]) -> None:
    prefixes = {name.partition("_")[0] for name in names}
    if "PROD" in prefixes and state.upper() not in prefixes:
        log.warning(
            "ENV_STATE is %s, so the variables that start with PROD_ are not read. For those, set it to prod.", state
        )


def _read_settings(root: Path, variables: Mapping[str, str]) -> Settings:
    file = root / SETTINGS_FILE
    if not file.exists() and file.with_suffix(".yml").exists():
        raise ConfigError(f"Settings are read from {SETTINGS_FILE}. Rename platform.yml to that.")
    try:
        settings = Settings.model_validate(read_config(file, variables) if file.exists() else None)
    except ValidationError as error:
        raise ConfigError(f"{SETTINGS_FILE}: {describe_errors(error)}.") from None
    secrets = settings.secrets.managers
    if secrets:
        _refuse_prefixes(secrets, variables.get("ENV_STATE", ""))
        read_config(file, variables, secrets)  # Or a setting would hold a secret's name in place of its value.
    return settings


@dataclass(frozen=True)
class Overrides:
    """What a program that embeds the project gives in place of the project's own settings."""

    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    warehouse_file: Path | None = None
    lake_s3_client: Callable[[], Any] | None = None
    inbox_s3_client: Callable[[], Any] | None = None
    gmv: bool = True

    def applied_to(self, settings: Settings) -> Settings:
        """A variable that is given here holds its value, and not the name of a secret."""
        gmv = settings.gmv if self.gmv else settings.gmv.model_copy(update={"enabled": False})
        return settings.model_copy(update={"gmv": gmv, "secrets": settings.secrets.without(self.variables)})


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    variables: Variables
    overrides: Overrides = field(default_factory=Overrides)

    @classmethod
    def open(cls, folder: Path | None = None, env: str | None = None, overrides: Overrides | None = None) -> Self:
        root, overrides = project_root(folder), overrides or Overrides()
        if not root.is_dir():
            raise ConfigError(f"There is no project folder {root}. Check the path, or create it with `init`.")
        register_secrets_among(overrides.variables)
        variables = {**environment.variables(root, env), **overrides.variables}
        state = variables.get("ENV_STATE", "").lower()
        if state.startswith("prod") and state != "prod":
            _warn_of_unused_prod(state, variables)
        settings = overrides.applied_to(_read_settings(root, variables))
        project = cls(root, settings, Variables(variables, settings.secrets), overrides)
        # An error that shows without fetching a secret is raised before anything runs.
        for model in MODELS:
            read_variables(model, project.variables.plain)
        return project

    def require_gmv(self) -> None:
        if not self.settings.gmv.enabled:
            raise ConfigError(f"GMV is off in this project. To use it, set gmv.enabled to true in {SETTINGS_FILE}.")

    @cached_property
    def deployment(self) -> Deployment:
        """Fetches its secrets at first use. They then stay the same for this Project, and so through one run."""
        return read_variables(Deployment, self.variables)

    @property
    def sources(self) -> Path:
        return self.root / "sources"

    @property
    def metric_files(self) -> list[Path]:
        return sorted(path for path in self.root.glob("metrics/[!.]*") if path.suffix.lower() in (".yml", ".yaml"))

    @property
    def migrations(self) -> Path:
        return self.root / "migrations"

    @property
    def migration_configs(self) -> list[Path]:
        return sorted(path for path in self.migrations.glob("[!.]*") if path.suffix.lower() in (".yml", ".yaml"))

    @property
    def console(self) -> ConsoleLinks:
        return ConsoleLinks(self.settings.console.url)

    @property
    def reports(self) -> Path:
        return self.data / "reports"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def inbox(self) -> Path:
        return self.data / "inbox"

    @property
    def warehouse(self) -> Path:
        return self.overrides.warehouse_file or self.data / "warehouse.duckdb"

    @property
    def state(self) -> Path:
        return self.data / "state.db"

    @property
    def state_marker(self) -> Path:
        """There once the state is in PostgreSQL, with the id of that store."""
        return self.data / "state.txt"

    @property
    def work(self) -> Path:
        """Locks and unfinished files. Nothing here needs a backup."""
        return self.data / ".work"

    @property
    def dagster_home(self) -> Path:
        return (environment.folder(environment.DAGSTER_HOME) or self.data / "dagster").resolve()
