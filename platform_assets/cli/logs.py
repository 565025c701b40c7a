"""Shows the package's log on standard error, from `LOG_LEVEL` up."""

import logging
from pathlib import Path

from platform_assets.cli.output import say
from platform_assets.core.config import environment
from platform_assets.core.config.deployment import Verbosity, read_variables
from platform_assets.core.project import project_root


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


_HANDLER = _Progress()


def show() -> None:
    logging.getLogger("platform_assets").addHandler(_HANDLER)
    set_level("INFO")


def set_level(level: str) -> None:
    """The handler filters, since Dagster sets the logger's own level for the length of a run."""
    _HANDLER.setLevel(level)
    logging.getLogger("platform_assets").setLevel(min(_HANDLER.level, logging.INFO))


def set_level_of_project(folder: Path | None) -> None:
    set_level(read_variables(Verbosity, environment.variables(project_root(folder))).log_level)
