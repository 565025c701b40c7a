"""The one place that reads the process's environment."""

import os
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values

from platform_assets.core.config.deployment import NAMES
from platform_assets.core.errors import ConfigError
from platform_assets.core.redaction import register_secrets_among

PROJECT = "PLATFORM_ASSETS_PROJECT"
DAGSTER_HOME = "DAGSTER_HOME"


def variables(root: Path | None = None, env: str | None = None) -> Mapping[str, str]:
    """Merges the variables: the environment overrides `.env.<env>`, which overrides `.env`.

    Both files are in `root`. With ENV_STATE=prod, PROD_NAME overrides NAME.
    """
    if root is None:
        return os.environ
    files = [root / ".env"]
    if env:
        files.append(root / f".env.{env}")
    if env and not files[-1].is_file():
        raise ConfigError(f"There is no file {files[-1]}. Check the name after --env.")
    layers: list[Mapping[str, str | None]] = [dotenv_values(f, encoding="utf-8-sig", interpolate=False) for f in files]
    layers.append(os.environ)
    state = next(filter(None, (layer.get("ENV_STATE") for layer in reversed(layers))), None)
    prefix = f"{(state or '').upper()}_"
    found: dict[str, str | None] = {}
    for layer in layers:
        # A blank value counts as set, but never overrides a value from an earlier layer.
        found |= {name: value for name, value in layer.items() if value or (value == "" and name not in found)}
        if state:
            found |= {name.removeprefix(prefix): v for name, v in layer.items() if v and name.startswith(prefix)}
    given = {name: value or "" for name, value in found.items()}
    register_secrets_among(given)
    return given


def folder(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser() if value else None


def isolate() -> None:
    """Removes the deployment's variables from this process, so that it uses only the embedded stores."""
    for name in ("ENV_STATE", *NAMES):
        os.environ.pop(name, None)
