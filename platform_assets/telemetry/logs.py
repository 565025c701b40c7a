"""Exports our log records, without the arguments that could hold a row or a secret."""

import logging
import re
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager

from platform_assets.telemetry.spans import Span, current

WITHHELD = "[withheld]"

_ROW_COUNT = re.compile(r"[\d,]+ rows?")


def safe_text(record: logging.LogRecord, names: Container[str]) -> str:
    """The message, with numbers and `names` filled in. An exception is shown by its type."""

    def shown(value: object) -> object:
        if isinstance(value, BaseException):
            return type(value).__name__
        known = isinstance(value, str) and (value in names or _ROW_COUNT.fullmatch(value))
        return value if known or isinstance(value, int | float) else WITHHELD

    if not isinstance(record.msg, str):
        return str(shown(record.msg))
    if not record.args or isinstance(record.args, Mapping):
        return record.msg
    try:
        return record.msg % tuple(map(shown, record.args))
    except (TypeError, ValueError):
        return record.msg


class _Exporting(logging.Handler):
    def __init__(self, root: Span) -> None:
        super().__init__(logging.INFO)
        self._root = root

    def emit(self, record: logging.LogRecord) -> None:
        # A thread started without `in_current_span` has no span, so its records go under the run's.
        span = current.get() if current.get().export else self._root
        if span.export and span.export is self._root.export:
            span.export.log(record, safe_text(record, span.export.names), span.recorded)


@contextmanager
def exported(root: Span) -> Iterator[None]:
    logger, handler = logging.getLogger("platform_assets"), _Exporting(root)
    level = logger.level
    logger.setLevel(level or logging.INFO)  # A Dagster instance with its own dagster.yaml may not have set one.
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
