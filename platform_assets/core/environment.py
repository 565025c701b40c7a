"""The one place that reads the process's environment."""

import os
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values

from platform_assets.core.deployment import Deployment

PROJECT = "PLATFORM_ASSETS_PROJECT"
DAGSTER_HOME = "DAGSTER_HOME"


def variables(root: Path | None = None) -> Mapping[str, str]:
    """The environment, over the `.env` file in `root`. With ENV_STATE=prod, PROD_NAME stands in for NAME."""
    stored = dotenv_values(root / ".env", encoding="utf-8-sig", interpolate=False) if root else {}
    found = {name: value for name, value in stored.items() if value is not None} | dict(os.environ)
    if not (root and (state := found.get("ENV_STATE"))):
        return found
    prefix = f"{state.upper()}_"
    return found | {name.removeprefix(prefix): value for name, value in found.items() if name.startswith(prefix)}


def folder(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser() if value else None


def isolate() -> None:
    """Makes this process forget its deployment, and so use only what is embedded."""
    for name in ("ENV_STATE", *map(str.upper, Deployment.model_fields)):
        os.environ.pop(name, None)
