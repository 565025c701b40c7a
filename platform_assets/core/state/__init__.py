"""The state store: small facts that must outlive a crash and have no place in the warehouse or the lake."""

from types import ModuleType
from typing import TYPE_CHECKING

from platform_assets.core.errors import ConfigError, MissingExtra
from platform_assets.core.project import Project
from platform_assets.core.state.embedded import EmbeddedState
from platform_assets.core.state.store import VARIABLE, StateStore

if TYPE_CHECKING:
    from platform_assets.core.state.shared import SharedState

__all__ = ["StateStore", "has_state", "open_state", "shared_state", "state_needs_setup"]


def open_state(project: Project) -> StateStore:
    return shared_state(project) or EmbeddedState(project.state)


def has_state(project: Project) -> bool:
    """False if there is certainly nothing to read, so that a reader need not create the store."""
    return project.variables.is_set(VARIABLE) or project.state.exists() or project.state_marker.exists()


def state_needs_setup(project: Project) -> bool:
    """Whether opening the state would set up the store in PostgreSQL, or move `state.db` into it."""
    return project.variables.is_set(VARIABLE) and not _registration().has_joined(project)


def _registration() -> ModuleType:
    try:
        from platform_assets.core.state import registration
    except ImportError:
        raise MissingExtra(VARIABLE, "postgres") from None
    return registration


def shared_state(project: Project) -> "SharedState | None":
    """The store in PostgreSQL, for a project that has one."""
    if not project.variables.is_set(VARIABLE):
        # Otherwise, one command run without the variable would ignore the other machines' locks.
        if project.state_marker.exists():
            raise ConfigError(
                f"This project's state is in PostgreSQL. Set {VARIABLE} or, if no other machine works on the project "
                f"any more, delete {project.state_marker}."
            )
        return None
    joined: SharedState = _registration().join(project)
    return joined
