"""A user's project folder: its settings, and where everything in it lives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from platform_assets.core import environment
from platform_assets.core.config_file import read_config
from platform_assets.core.deployment import Deployment
from platform_assets.core.errors import ConfigError
from platform_assets.core.settings import Settings
from platform_assets.core.wording import faults

SETTINGS_FILE = "platform.yaml"


def project_root(given: Path | None = None) -> Path:
    return (given or environment.folder(environment.PROJECT) or Path.cwd()).resolve()


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    deployment: Deployment

    @classmethod
    def open(cls, folder: Path | None = None) -> Self:
        root = project_root(folder)
        if not root.is_dir():
            raise ConfigError(f"There is no project folder {root}. Check the path, or create it with `init`.")
        file = root / SETTINGS_FILE
        if not file.exists() and file.with_suffix(".yml").exists():
            raise ConfigError(f"Settings are read from {SETTINGS_FILE}. Rename platform.yml to that.")
        variables = environment.variables(root)
        given = read_config(file, variables) if file.exists() else None
        try:
            deployment = Deployment.model_validate({name: value for name, value in variables.items() if value})
        except ValidationError as error:
            raise ConfigError(f"Environment variable {faults(error)}.") from None
        try:
            return cls(root, Settings.model_validate(given), deployment)
        except ValidationError as error:
            raise ConfigError(f"{SETTINGS_FILE}: {faults(error)}.") from None

    @property
    def sources(self) -> Path:
        return self.root / "sources"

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
    def work(self) -> Path:
        """Locks and unfinished files. Nothing here needs a backup."""
        return self.data / ".work"

    @property
    def dagster_home(self) -> Path:
        return (environment.folder(environment.DAGSTER_HOME) or self.data / "dagster").resolve()
