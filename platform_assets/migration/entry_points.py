"""Finds the connectors, checks and rules that other installed packages add."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from platform_assets.core.errors import ConfigError


@cache
def installed(group: str) -> EntryPoints:
    return entry_points(group=f"platform_assets.{group}")


def load(group: str, name: str) -> Any:
    """A broken plugin stops the run, since its checks would otherwise be skipped silently."""
    if name not in installed(group).names:
        raise ConfigError(
            f"No installed package adds {name} to platform_assets.{group}. Install it, or correct the name."
        )
    try:
        return installed(group)[name].load()
    except Exception as error:
        raise ConfigError(
            f"The plugin {name} cannot be loaded ({type(error).__name__}: {error}). Repair or remove it."
        ) from None
