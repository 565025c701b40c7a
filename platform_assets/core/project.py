"""A user's project folder: its settings, and where everything in it lives."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from platform_assets.core.config import environment
from platform_assets.core.config.config_file import read_config
from platform_assets.core.config.deployment import MODELS, Deployment, read_variables
from platform_assets.core.config.settings import Settings
from platform_assets.core.errors import ConfigError
from platform_assets.core.secrets.variables import Variables
from platform_assets.core.wording import describe_errors

log = logging.getLogger(__name__)

SETTINGS_FILE = "platform.yaml"


def project_root(given: Path | None = None) -> Path:
    return (given or environment.folder(environment.PROJECT) or Path.cwd()).resolve()


def _refuse_prefixes(secrets: Iterable[str], state: str | None) -> None:
    prefix = f"{(state or '').upper()}_"
    if state and (name := next((name for name in secrets if name.startswith(prefix)), None)):
        raise ConfigError(f"{SETTINGS_FILE}: secrets: list {name} without its prefix, as {name.removeprefix(prefix)}.")


def _warn_of_unused_prod(state: str, names: Iterable[str]) -> None:
    if "PROD" in (prefixes := {name.partition("_")[0] for name in names}) and state.upper() not in prefixes:
        log.warning(
            "ENV_STATE is %s, so the variables that start with PROD_ are not read. For those, set it to prod.", state
        )


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    variables: Variables

    @classmethod
    def open(cls, folder: Path | None = None, env: str | None = None) -> Self:
        root = project_root(folder)
        if not root.is_dir():
            raise ConfigError(f"There is no project folder {root}. Check the path, or create it with `init`.")
        file = root / SETTINGS_FILE
        if not file.exists() and file.with_suffix(".yml").exists():
            raise ConfigError(f"Settings are read from {SETTINGS_FILE}. Rename platform.yml to that.")
        variables = environment.variables(root, env)
        if (state := variables.get("ENV_STATE", "").lower()).startswith("prod") and state != "prod":
            _warn_of_unused_prod(state, variables)
        given = read_config(file, variables) if file.exists() else None
        try:
            settings = Settings.model_validate(given)
        except ValidationError as error:
            raise ConfigError(f"{SETTINGS_FILE}: {describe_errors(error)}.") from None
        if secrets := settings.secrets.kept_in:
            _refuse_prefixes(secrets, variables.get("ENV_STATE"))
            read_config(file, variables, secrets)  # Or a setting would hold a secret's name in place of its value.
        project = cls(root, settings, Variables(variables, settings.secrets))
        # What is wrong and needs no fetch is told before anything runs.
        for model in MODELS:
            read_variables(model, project.variables.plain)
        return project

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
        return self.data / "warehouse.duckdb"

    @property
    def state(self) -> Path:
        return self.data / "state.db"

    @property
    def state_note(self) -> Path:
        """There once the state is in PostgreSQL, with the id of that store."""
        return self.data / "state.txt"

    @property
    def work(self) -> Path:
        """Locks and unfinished files. Nothing here needs a backup."""
        return self.data / ".work"

    @property
    def dagster_home(self) -> Path:
        return (environment.folder(environment.DAGSTER_HOME) or self.data / "dagster").resolve()
