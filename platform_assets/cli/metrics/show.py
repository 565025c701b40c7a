"""The commands that read published figures: `show` and `history`. They work while a metric's file is broken or gone."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from platform_assets.cli.metrics.options import DAY, name_argument, timestamp
from platform_assets.cli.output import format_option, say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project

if TYPE_CHECKING:
    from platform_assets.metrics.figures import Layout
    from platform_assets.metrics.gold.reading import Period
    from platform_assets.metrics.history.versions import History
    from platform_assets.metrics.lake import Lake

from_option = click.option("--from", "first", type=DAY, metavar="DAY")
to_option = click.option("--to", "last", type=DAY, metavar="DAY")
published_at_option = click.option("--published-at", metavar="TIME", callback=timestamp, help="As readers saw it then.")


@contextmanager
def _open_lake(folder: Path | None, name: str) -> Iterator["Lake"]:
    import duckdb

    from platform_assets.metrics.lake import Lake
    from platform_assets.metrics.naming import naming_of
    from platform_assets.services.folders import lake_files

    project = Project.open(folder)
    with duckdb.connect() as connection:
        lake = Lake(project, connection, lake_files(project), naming_of(name))
        with lake.plain_errors():
            yield lake


def _layout(lake: "Lake", history: "History") -> "Layout":
    """Before anything is published, only the metric's definition knows its columns."""
    if history.latest:
        return history.versions[-1].layout
    from platform_assets.services.metrics.opening import spec_of

    return spec_of(lake.project, lake.naming.metric).layout


def _days(first: datetime | None, last: datetime | None) -> tuple[date, date]:
    if first and last and first > last:
        raise ConfigError("--from is after --to. Swap them.")
    return (first or datetime.min).date(), (last or datetime.max).date()


@click.command("show")
@name_argument
@from_option
@to_option
@click.option("--by", "period", type=click.Choice(["day", "week", "month", "year"]), default="day", show_default=True)
@click.option("--dimensions", metavar="A,B|none", help="The dimensions to keep. Default: all.")
@published_at_option
@format_option
@click.pass_obj
def show_metric(
    folder: Path | None,
    name: str,
    first: datetime | None,
    last: datetime | None,
    period: "Period",
    dimensions: str | None,
    published_at: datetime | None,
    form: str,
) -> None:
    """Print a metric's published figures. A period's date is its first day, and a week starts on Monday."""
    from platform_assets.metrics.gold import reading

    kept = None
    if dimensions is not None:
        kept = [] if dimensions.strip().lower() in ("none", "") else [each.strip() for each in dimensions.split(",")]
    with _open_lake(folder, name) as lake:
        history = reading.history_at(lake, published_at)
        report = reading.report(lake, history, _layout(lake, history), *_days(first, last), period, kept)
    show(report.columns, report.rows, form)
    for note in report.notes:
        say(note)
    if not history.latest and published_at:
        say(f"Nothing had been published by {published_at} UTC.")
    elif not history.latest:
        say(f"Nothing is published in {lake.project.root}. `{lake.naming.command('build')}` publishes what has loaded.")


@click.command("show")
@from_option
@to_option
@click.option("--as-of", metavar="TIME", callback=timestamp, help="From the events that had arrived by then.")
@published_at_option
@format_option
@click.pass_context
def show_gmv(
    context: click.Context,
    first: datetime | None,
    last: datetime | None,
    as_of: datetime | None,
    published_at: datetime | None,
    form: str,
) -> None:
    """Print published GMV."""
    if not as_of:
        context.invoke(show_metric, name="gmv", first=first, last=last, published_at=published_at, form=form)
        return
    if published_at:
        raise ConfigError("--as-of and --published-at are two questions. Ask one at a time.")
    from platform_assets.metrics.gmv import replay
    from platform_assets.metrics.gold import holds
    from platform_assets.services.metrics.opening import open_metric

    start, end = _days(first, last)
    say(f"From the events that had arrived by {as_of} UTC. These are not published figures.")
    with open_metric(Project.open(context.obj), "gmv") as gmv:
        log, calendar = gmv.read_log(), gmv.spec.calendar
        for reason in holds.of_sources(gmv.spec, log):
            say(f"Warning: {reason}")
        rows = replay.as_of(gmv.lake, log, as_of)
    start, end = max(start, calendar.start_date), min(end, calendar.yesterday())
    show(gmv.spec.layout.names, (row for row in rows if start <= row[0] <= end), form)


@click.command()
@name_argument
@click.argument("day", type=DAY, metavar="DAY")
@format_option
@click.pass_obj
def history(folder: Path | None, name: str, day: datetime, form: str) -> None:
    """Print every version of a day: when it was published, by which run and from which loads."""
    from platform_assets.metrics.history import views
    from platform_assets.metrics.history.versions import History, read_history

    with _open_lake(folder, name) as lake:
        whole = read_history(lake)
        versions = whole.days.get(day.date(), [])
        of_the_day = History(
            [each.made for each in versions], {each.version: {day.date(): each.figures} for each in versions}
        )
        layout = views.history_layout(of_the_day) if versions else _layout(lake, whole)
    facts = ["run_id", "loads"]
    if form != "table" or any(each.made.approved_by for each in versions):
        facts += ["approved_by", "approval_reason"]
    if form != "table" or len({each.made.rules for each in versions}) > 1:
        facts.append("rules")
    columns = ["version", "published_at", *layout.names, *facts]
    show(
        columns, ([row[each] for each in columns] for row in views.history_table(of_the_day, layout).to_pylist()), form
    )
    if not versions:
        say(f"{day.date()} has not been published.")
