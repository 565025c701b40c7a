"""The commands that read published figures: `show` and `history`. They work while a metric's file is broken or gone."""

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from platform_assets.cli.metrics.options import DAY, name_argument, timestamp
from platform_assets.cli.output import format_option, say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project

if TYPE_CHECKING:
    from platform_assets.metrics.gold.reading import Period, Report

from_option = click.option("--from", "first", type=DAY, metavar="DAY")
to_option = click.option("--to", "last", type=DAY, metavar="DAY")
published_at_option = click.option("--published-at", metavar="TIME", callback=timestamp, help="As readers saw it then.")


def show_report(report: "Report", form: str) -> None:
    show(report.columns, report.rows, form)
    for note in report.notes:
        say(note)


def _day(given: datetime | None) -> date | None:
    return given.date() if given else None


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
    from platform_assets.services.metrics.read import figures

    kept = None
    if dimensions is not None:
        kept = [] if dimensions.strip().lower() in ("none", "") else [each.strip() for each in dimensions.split(",")]
    show_report(figures(Project.open(folder), name, _day(first), _day(last), period, kept, published_at), form)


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
    from platform_assets.services.metrics.catalog import open_metric
    from platform_assets.services.metrics.read import day_range

    start, end = day_range(_day(first), _day(last))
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
    from platform_assets.services.metrics.read import versions_of_day

    show_report(versions_of_day(Project.open(folder), name, day.date(), every_fact=form != "table"), form)
