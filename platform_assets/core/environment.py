"""The one place that reads the process's environment."""

import os
from collections.abc import Mapping
from pathlib import Path

PROJECT = "PLATFORM_ASSETS_PROJECT"
DAGSTER_HOME = "DAGSTER_HOME"


def variables() -> Mapping[str, str]:
    return os.environ


def folder(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser() if value else None
