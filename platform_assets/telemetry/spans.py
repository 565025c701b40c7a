"""Spans, and which one the running code is in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

if TYPE_CHECKING:
    from platform_assets.telemetry.otlp import Export

P = ParamSpec("P")
T = TypeVar("T")

Attribute = str | int | float | bool | None

# The only fields that are taken from an outcome. Its messages quote rows.
_OUTCOME_FIELDS = ("status", "load_id", "rows_read", "rows_invalid", "inserted", "updated", "deleted")


@dataclass(frozen=True)
class Span:
    export: "Export | None" = None
    recorded: Any = None  # OpenTelemetry's own span.

    def set(self, **attributes: Attribute) -> None:
        """Names and counts only: these are sent as they are. The status `rejected` or `failed` marks an error."""
        if self.export:
            self.export.set(self.recorded, {name: value for name, value in attributes.items() if value is not None})

    def describe(self, outcome: T) -> T:
        """Sets the status and counts that `outcome` has, and hands it back."""
        self.set(**{name: getattr(outcome, name, None) for name in _OUTCOME_FIELDS})
        if getattr(outcome, "rejection", None):
            self.set(status="rejected")
        return outcome


current: ContextVar[Span] = ContextVar("span", default=Span())  # noqa: B039


@contextmanager
def entered(parent: Span, name: str, attributes: dict[str, Attribute]) -> Iterator[Span]:
    export = parent.export
    if not export:
        yield parent
        return
    child = Span(export, export.start(name, parent.recorded))
    child.set(**{"status": "done", **attributes})
    token = current.set(child)
    try:
        yield child
    except BaseException as error:
        child.set(status="failed", error=type(error).__name__)  # Its text can hold a row or a password.
        raise
    finally:
        current.reset(token)
        child.recorded.end()


@contextmanager
def span(name: str, **attributes: Attribute) -> Iterator[Span]:
    with entered(current.get(), name, attributes) as child:
        yield child


def traced(name: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Gives each call a span, which describes what the call returns."""

    def decorate(work: Callable[P, T]) -> Callable[P, T]:
        @wraps(work)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            with span(name) as child:
                return child.describe(work(*args, **kwargs))

        return call

    return decorate


def in_current_span(work: Callable[P, T]) -> Callable[P, T]:
    """Wraps `work` so that it runs under the current span, whichever thread calls it."""
    context = copy_context()

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return context.copy().run(work, *args, **kwargs)

    return call
