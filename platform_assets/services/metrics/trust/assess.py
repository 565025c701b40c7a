"""Gathers every concern about a metric. Whatever cannot be checked is itself a concern."""

from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime

from platform_assets.core.errors import ConfigError, CouldNotRun, Unavailable
from platform_assets.core.project import Project
from platform_assets.metrics.history.versions import History
from platform_assets.metrics.metric import Metric
from platform_assets.services.metrics.catalog import open_metric, spec_of
from platform_assets.services.metrics.sources import read_load_log
from platform_assets.services.metrics.trust import bad_rows, gold, inputs
from platform_assets.services.metrics.trust.comparison import compare
from platform_assets.services.metrics.trust.concerns import Concern, Trust
from platform_assets.services.sources import current_sources
from platform_assets.warehouse.connect import open_warehouse

WAIT_SECONDS = 3  # For a warehouse that a load is writing to.


def assess(project: Project, name: str, history: History, days: Collection[date], now: datetime | None = None) -> Trust:
    """It holds for `days`, whose files it reads. `now` is in UTC."""
    now, concerns = now or datetime.now(UTC).replace(tzinfo=None), list[Concern]()
    try:
        concerns += gold.of_due_days(spec_of(project, name), history, now)
        with open_metric(project, name) as metric:
            for concern in _concerns(metric, history, days, now):
                concerns.append(concern)
    except ConfigError as error:
        advice = f"Nothing is checked or published until it is repaired. {gold.ASK}"
        concerns.append(Concern("broken_definition", "unchecked", "A definition is broken", str(error), advice))
    except (CouldNotRun, OSError) as error:
        advice = "Load this page again in a moment. If it stays so, tell whoever runs the platform."
        concerns.append(Concern("not_checked", "unchecked", "The figures could not be checked", str(error), advice))
    return Trust(concerns, history.published)


def _concerns(metric: Metric, history: History, days: Collection[date], now: datetime) -> Iterator[Concern]:
    project, spec = metric.lake.project, metric.spec
    log = read_load_log(project, spec.sources, WAIT_SECONDS)
    yield from inputs.of_holds(spec, log)
    behind = metric.why_silver_is_behind(log)
    if not behind:
        yield from gold.of_comparison(spec, compare(metric, log, history))
    elif history.latest:
        yield from gold.of_silver_behind(spec, log, history, behind)
    yield from gold.of_day_files(metric, history, days)
    sources = current_sources(project)
    with open_warehouse(project, WAIT_SECONDS) as warehouse, warehouse.reading() as session:
        for source in (each for each in sources if each.table_name in spec.sources):
            yield from bad_rows.concerns(metric, session, source, silver_is_current=not behind)
            yield from inputs.of_deadline(session, source, history.published, now)
    yield from inputs.of_uncounted(metric, sources)
    # A load in the meantime is not in `log`, and has taken its rows out of the DLQ or its file out of the inbox.
    if read_load_log(project, spec.sources, WAIT_SECONDS) != log:
        raise Unavailable("A file was loaded or undone while they were being checked.")
