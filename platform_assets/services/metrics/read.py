"""A metric's published figures and versions, as tables. They can be read while its file is broken or gone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime

import duckdb

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.metrics.figures import Layout
from platform_assets.metrics.gold import reading
from platform_assets.metrics.gold.reading import Period, Report
from platform_assets.metrics.history import views
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.versions import History, read_history
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.naming import naming_of
from platform_assets.services.folders import lake_files


@contextmanager
def open_lake(project: Project, name: str) -> Iterator[Lake]:
    with duckdb.connect() as connection:
        lake = Lake(project, connection, lake_files(project), naming_of(name))
        with lake.plain_errors():
            yield lake


def _layout(lake: Lake, history: History) -> Layout:
    """Before anything is published, only the metric's definition knows its columns."""
    if history.latest:
        return history.versions[-1].layout
    from platform_assets.services.metrics.catalog import spec_of

    return spec_of(lake.project, lake.naming.metric).layout


def layout_of(project: Project, name: str) -> Layout:
    with open_lake(project, name) as lake:
        return _layout(lake, read_history(lake))


def latest_version(project: Project, name: str) -> Version:
    """Something must be published."""
    with open_lake(project, name) as lake:
        return read_history(lake).versions[-1]


def day_range(first: date | None, last: date | None) -> tuple[date, date]:
    if first and last and first > last:
        raise ConfigError("--from is after --to. Swap them.")
    return first or date.min, last or date.max


def figures(
    project: Project,
    name: str,
    first: date | None = None,
    last: date | None = None,
    period: Period = "day",
    dimensions: Sequence[str] | None = None,
    published_at: datetime | None = None,
) -> Report:
    with open_lake(project, name) as lake:
        history = reading.history_at(lake, published_at)
        report = reading.report(lake, history, _layout(lake, history), *day_range(first, last), period, dimensions)
    if history.latest:
        return report
    if published_at:
        return replace(report, notes=[f"Nothing had been published by {published_at} UTC."])
    advice = f"`{lake.naming.command('build')}` publishes what has loaded."
    return replace(report, notes=[f"Nothing is published in {project.root}. {advice}"])


def versions_of_day(project: Project, name: str, day: date, every_fact: bool = True) -> Report:
    """Without `every_fact`, it leaves out an approval that no version has, and rules that all of them share."""
    with open_lake(project, name) as lake:
        whole = read_history(lake)
        versions = whole.days.get(day, [])
        history = History([each.made for each in versions], {each.version: {day: each.figures} for each in versions})
        layout = views.history_layout(history) if versions else _layout(lake, whole)
    columns = ["version", "published_at", *layout.names, "run_id", "loads"]
    if every_fact or any(each.made.approved_by for each in versions):
        columns += ["approved_by", "approval_reason"]
    if every_fact or len({each.made.rules for each in versions}) > 1:
        columns.append("rules")
    rows = [tuple(row[name] for name in columns) for row in views.history_table(history, layout).to_pylist()]
    return Report(columns, rows, [] if versions else [f"{day} has not been published."])
