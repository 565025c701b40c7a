"""OpenTelemetry traces and logs. Outside a `run`, or with no endpoint set, every call here does nothing."""

from platform_assets.telemetry.runs import run
from platform_assets.telemetry.spans import Span, in_current_span, span, traced

__all__ = ["Span", "in_current_span", "run", "span", "traced"]
