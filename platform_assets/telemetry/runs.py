"""Turns telemetry on for one run, if the project names a receiver."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from platform_assets.core.config.deployment import Receiver, read_variables
from platform_assets.core.errors import CouldNotRun, MissingExtra
from platform_assets.core.project import Project
from platform_assets.telemetry import logs
from platform_assets.telemetry.spans import Span, entered

if TYPE_CHECKING:
    from platform_assets.telemetry.otlp import Export

log = logging.getLogger(__name__)


@contextmanager
def run(project: Project, name: str, run_id: str) -> Iterator[Span]:
    """Yields the root span. When it ends, all that was recorded under it has been sent or dropped."""
    export = _export(project, run_id)
    if not export:
        yield Span()
        return
    try:
        with entered(Span(export), name, {}) as root, logs.exported(root):
            yield root
    finally:
        if not export.finish():
            log.warning(
                "Some traces or logs did not reach the OpenTelemetry receiver. Check its endpoints and its token."
            )


def _export(project: Project, run_id: str) -> "Export | None":
    variables = project.variables
    wanted = any(f"OPEN_TELEMETRY_{signal}_ENDPOINT" in variables for signal in ("TRACE", "LOG"))
    if not wanted or not read_variables(Receiver, variables.plain).open_telemetry_flag:
        return None
    try:
        receiver = read_variables(Receiver, variables)
    except CouldNotRun as error:
        log.warning("This run sends no traces or logs. %s", error)
        return None
    has_endpoint = receiver.open_telemetry_trace_endpoint or receiver.open_telemetry_log_endpoint
    if not receiver.open_telemetry_flag or not has_endpoint:
        return None
    try:
        from platform_assets.telemetry.otlp import Export
    except ImportError:
        raise MissingExtra("OpenTelemetry", "otel") from None
    return Export(receiver, run_id)
