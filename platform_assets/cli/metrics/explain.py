"""The commands that say why a figure is what it is: `explain` and `review`."""

import calendar
from collections.abc import Sequence
from datetime import date, datetime
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import click

from platform_assets.cli.metrics.options import DAY, name_argument, timestamp
from platform_assets.cli.metrics.show import show_report
from platform_assets.cli.output import format_option, say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import counted

if TYPE_CHECKING:
    from platform_assets.metrics.history.explain import Explanation, Restatement
    from platform_assets.metrics.metric import MetricSpec
    from platform_assets.services.metrics.explain import Labelled


@click.command()
@name_argument
@click.argument("period", metavar="DAY|MONTH")
@click.option("--since", metavar="TIME", callback=timestamp, help="For a month: only what was published after this.")
@format_option
@click.pass_obj
def explain(folder: Path | None, name: str, period: str, since: datetime | None, form: str) -> None:
    """Print the entries behind a day's figures, and those that moved them. For a month, like 2026-01, what moved it."""
    from platform_assets.metrics.history import explain as explaining
    from platform_assets.services.metrics.catalog import open_metric

    is_month = period.count("-") == 1
    first = DAY(f"{period}-01" if is_month else period).date()
    if since and not is_month:
        raise ConfigError("--since goes with a month, like 2026-01. A day shows all its versions.")
    with open_metric(Project.open(folder), name) as metric:
        if is_month:
            last = first.replace(day=calendar.monthrange(first.year, first.month)[1])
            _show_month(metric.spec, period, explaining.restatements(metric, first, last, since), form)
        else:
            _show_day(metric.spec, first, explaining.explain(metric, first), form)


def _show_lines(
    spec: "MetricSpec", labels: Sequence[str], parts: "Labelled", form: str = "table", skip: int = 0
) -> None:
    from platform_assets.services.metrics.explain import table_of

    table = table_of(spec, labels, parts)
    show(table.columns[skip:], (row[skip:] for row in table.rows), form)


def _show_day(spec: "MetricSpec", day: date, found: "Explanation", form: str) -> None:
    from platform_assets.metrics.figures import difference, format_totals
    from platform_assets.services.metrics.explain import describe_unpublished, table_of_day

    if form != "table":
        show_report(table_of_day(spec, day, found), form)
        return
    last = found.versions[-1]
    entries = counted(len(found.entries), spec.naming.entry_noun)
    click.echo(f"{day} is {format_totals(last.figures.totals)} in version {last.version}, from {entries}.\n")
    _show_lines(spec, (), [((), found.entries)], skip=1)
    for was, now in pairwise(found.versions):
        old, new, made = was.figures.totals, now.figures.totals, now.made
        click.echo(
            f"\nVersion {now.version}, of {made.published_at:%Y-%m-%d %H:%M} UTC, moved it by "
            f"{format_totals(difference(new, old), signed=True)}, from {format_totals(old)} to {format_totals(new)}.\n"
        )
        _show_lines(spec, (), [((), found.movements[now.version])])
        if made.approved_by:
            say(f"Approved by {made.approved_by}: {made.approval_reason or 'no reason was given'}")
    for note in describe_unpublished(spec, found):
        if found.unpublished_error:
            say(note)
        else:
            click.echo(f"\n{note}\n")
    if found.unpublished:
        _show_lines(spec, (), [((), found.unpublished)])
    if found.overruled:
        click.echo("\nThese events arrived later, and were overruled.\n")
        show(list(found.overruled[0]), (list(each.values()) for each in found.overruled))


def _show_month(spec: "MetricSpec", month: str, changes: list["Restatement"], form: str) -> None:
    from platform_assets.metrics.figures import format_totals, magnitude
    from platform_assets.services.metrics.explain import total_of

    if form == "table":
        lines = [line for each in changes for line in each.lines]
        moved, count = total_of(spec, lines), len({each.version.version for each in changes})
        click.echo(f"{month} has moved by {format_totals(moved, signed=True)} in {counted(count, 'restatement')}.")
        if not changes:
            return
        reasons = {line.reason for line in lines}
        by_reason = {
            reason: total_of(spec, [line for line in lines if line.reason == reason]) for reason in sorted(reasons)
        }
        first = next(iter(moved))
        largest_first = sorted(by_reason.items(), key=lambda each: magnitude(each[1][first]), reverse=True)
        click.echo()
        labels = [spec.amount_labels.get(name, name) for name in moved]
        show(("reason", *labels), ([reason, *map(totals.get, moved)] for reason, totals in largest_first))
        click.echo()
    _show_lines(spec, ("version", "date"), [((each.version.version, each.day), each.lines) for each in changes], form)


@click.command()
@name_argument
@format_option
@click.pass_obj
def review(folder: Path | None, name: str, form: str) -> None:
    """Print what would move on published days that await review, are closed or are never restated."""
    from platform_assets.metrics.gold import restating
    from platform_assets.metrics.gold.review import review as compare
    from platform_assets.services.metrics.catalog import open_metric

    with open_metric(Project.open(folder), name) as metric:
        spec, found = metric.spec, compare(metric)
    if form == "table" and found.days:
        rows = [
            [day, each.why, measure, each.published.figures.totals.get(measure), each.current.totals.get(measure), gap]
            for day, each in found.days.items()
            for measure, gap in each.gap.items()
        ]
        show(("date", "state", "measure", "published", "would_be", "change"), rows)
        click.echo()
    if form != "table" or found.days:
        parts = [((day, found.days[day].why), lines) for day, lines in found.movements.items()]
        _show_lines(spec, ("date", "state"), parts, form)
    if restating.to_review(found.days):
        approve = spec.naming.command("approve", f"{restating.change_id(found.days)} --by NAME --reason WHY")
        say(f"\nTo publish the days that await review: {approve}")
    elif not found.days:
        say("No published day is withheld.")
