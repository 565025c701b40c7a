"""What `Platform.metric` returns."""

import logging
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Literal, get_args

from platform_assets.api.errors import plain_errors
from platform_assets.api.frames import frame_of, with_types_of
from platform_assets.core.errors import BadData, ConfigError
from platform_assets.core.project import Project

if TYPE_CHECKING:
    import polars as pl

    from platform_assets.metrics.gold.reading import Report

log = logging.getLogger(__name__)

Day = date | str  # Text is in ISO form, such as "2026-01-31".


def _day(given: Day) -> date:
    if isinstance(given, date):
        return date(given.year, given.month, given.day)
    try:
        return date.fromisoformat(given)
    except ValueError:
        raise ConfigError(f"{given} is no day. Give one like 2026-01-31.") from None


def _utc(given: datetime | str) -> datetime:
    try:
        timestamp = datetime.fromisoformat(str(given))
    except ValueError:
        raise ConfigError(f"{given} is no time. Give one like 2026-01-31T18:00:00.") from None
    return timestamp.astimezone(UTC).replace(tzinfo=None) if timestamp.tzinfo else timestamp


def _frame(report: "Report") -> "pl.DataFrame":
    for note in report.notes:
        log.warning("%s", note)
    return frame_of(report.columns, report.rows)


@dataclass(frozen=True)
class PlatformMetric:
    """One metric. What the command line prints as a warning is logged as one, under `platform_assets`."""

    _project: Project
    name: str

    @plain_errors()
    def build(self, through: Day | None = None) -> "pl.DataFrame":
        """Brings silver, gold and any served copy up to date, by default through yesterday.

        It returns the totals of each day that is new or restated, and raises `BadData` if gold is held or does not tie.
        """
        from platform_assets.services.metrics.catalog import open_metric
        from platform_assets.services.metrics.publish import CHANGE_COLUMNS, publish_through
        from platform_assets.services.metrics.serve import serve_and_alert

        run_id = str(uuid.uuid4())
        with open_metric(self._project, self.name) as metric:
            checks = metric.build_silver().checks
            built = publish_through(metric, _day(through) if through else metric.spec.calendar.yesterday(), run_id)
            for warning in [*(each for each in checks if not each.passed and not each.check.blocking), *built.warnings]:
                log.warning("%s", warning)
            errors = built.errors
            if metric.spec.settings.serve and not (built.held or built.untied):
                served = serve_and_alert(metric, run_id=run_id)
                if served.differences:
                    errors.append(str(served))
                if not errors:
                    served.require_registered()
        if errors:
            raise BadData("\n".join(errors))
        return frame_of(CHANGE_COLUMNS, built.rows())

    @plain_errors()
    def show(
        self,
        start: Day | None = None,
        end: Day | None = None,
        by: Literal["day", "week", "month", "year"] = "day",
        dimensions: Sequence[str] | None = None,
        published_at: datetime | str | None = None,
    ) -> "pl.DataFrame":
        """The published figures from `start` to `end`, both included: `date`, the dimensions, then the measures.

        `dimensions` defaults to all, and `[]` sums over them. A `published_at` with no zone is UTC.
        """
        from platform_assets.metrics.gold.reading import Period
        from platform_assets.services.metrics.read import figures, layout_of

        if by not in get_args(Period):
            raise ConfigError(f"`by` is one of {', '.join(get_args(Period))}.")
        first, last = (_day(each) if each else None for each in (start, end))
        if first and last and first > last:
            raise ConfigError("`start` is after `end`. Swap them.")
        kept = dimensions
        if isinstance(dimensions, str):
            kept = [] if dimensions == "none" else [dimensions]
        timestamp = _utc(published_at) if published_at else None
        frame = _frame(figures(self._project, self.name, first, last, by, kept, timestamp))
        return with_types_of(layout_of(self._project, self.name), frame) if frame.is_empty() else frame

    @plain_errors()
    def history(self, day: Day) -> "pl.DataFrame":
        """Every published version of a day, with its loads, its rules and any approval."""
        from platform_assets.services.metrics.read import versions_of_day

        return _frame(versions_of_day(self._project, self.name, _day(day)))

    @plain_errors()
    def explain(self, day: Day) -> "pl.DataFrame":
        """The entries behind a day, with the reason `counted`, and those that moved it in each version."""
        from platform_assets.metrics.history.explain import explain
        from platform_assets.services.metrics.catalog import open_metric
        from platform_assets.services.metrics.explain import table_of_day

        with open_metric(self._project, self.name) as metric:
            return _frame(table_of_day(metric.spec, _day(day), explain(metric, _day(day))))
