"""The `gmv` commands that say why a figure is what it is: `explain` and `review`."""

import calendar
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import click

from platform_assets.cli.gmv_history import DAY, moment, opened_lake
from platform_assets.cli.output import format_option, say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted

if TYPE_CHECKING:
    from platform_assets.gmv.explaining import Explanation, Line
    from platform_assets.gmv.journal import Version

_LINE = ("reason", "purchase_id", "subsidiary", "amount", "file", "line")


@click.command()
@click.argument("period", metavar="DAY|MONTH")
@click.option("--since", metavar="TIME", callback=moment, help="For a month: only what was published after this.")
@format_option
@click.pass_obj
def explain(folder: Path | None, period: str, since: datetime | None, form: str) -> None:
    """Print the purchases behind a day's figure, and those that moved it. For a month, like 2026-01, what moved it."""
    from platform_assets.defs.catalog import feed_log
    from platform_assets.gmv import explaining

    first = DAY(f"{period}-01" if (is_month := period.count("-") == 1) else period).date()
    if since and not is_month:
        raise ConfigError("--since goes with a month, like 2026-01. A day shows all its versions.")
    with opened_lake(folder) as lake:
        if is_month:
            last = first.replace(day=calendar.monthrange(first.year, first.month)[1])
            _show_month(period, explaining.restatements(lake, feed_log(lake.project), first, last, since), form)
        else:
            _show_day(first, explaining.explain(lake, feed_log(lake.project), first), form)


def _cells(lines: Iterable["Line"]) -> list[list[object]]:
    return [list(vars(each).values()) for each in lines]


def _show_day(day: date, found: "Explanation", form: str) -> None:
    from platform_assets.gmv.history import total

    last = found.versions[-1]
    pending = f"Events that have come since would move it by {sum(each.amount for each in found.unpublished):+,}, and are not published."
    if form != "table":
        parts = [(last.version, found.purchases), *found.movements.items()]
        show(
            ("version", "date", *_LINE),
            ((version, day, *cells) for version, lines in parts for cells in _cells(lines)),
            form,
        )
        if found.unpublished:
            say(pending)
        return
    click.echo(
        f"{day} is {total(last.figures):,} in version {last.version}, from {counted(len(found.purchases), 'purchase')}.\n"
    )
    show(_LINE[1:], (cells[1:] for cells in _cells(found.purchases)))
    for was, now in pairwise(found.versions):
        old, new, made = total(was.figures), total(now.figures), now.made
        click.echo(
            f"\nVersion {now.version}, of {made.published_at:%Y-%m-%d %H:%M} UTC, moved it by {new - old:+,}, from {old:,} to {new:,}.\n"
        )
        show(_LINE, _cells(found.movements[now.version]))
        if made.approved_by:
            say(f"Approved by {made.approved_by}: {made.approval_reason or 'no reason was given'}")
    if found.unpublished:
        click.echo(f"\n{pending}\n")
        show(_LINE, _cells(found.unpublished))
    if found.overruled:
        click.echo("\nThese events arrived later, and were overruled.\n")
        show(("purchase_id", "status", "amount", "release_date", "file", "line", "overruled_by"), found.overruled)


def _show_month(month: str, changes: list[tuple["Version", date, list["Line"]]], form: str) -> None:
    if form == "table":
        by_reason: dict[str, Decimal] = defaultdict(Decimal)
        for line in (line for *_, lines in changes for line in lines):
            by_reason[line.reason] += line.amount
        versions = counted(len({version.version for version, *_ in changes}), "restatement")
        click.echo(f"{month} has moved by {sum(by_reason.values(), Decimal('0.00')):+,} in {versions}.")
        if not changes:
            return
        click.echo()
        show(("reason", "amount"), sorted(by_reason.items(), key=lambda each: -abs(each[1])))
        click.echo()
    show(
        ("version", "date", *_LINE),
        ((version.version, day, *cells) for version, day, lines in changes for cells in _cells(lines)),
        form,
    )


@click.command()
@format_option
@click.pass_obj
def review(folder: Path | None, form: str) -> None:
    """Print what would move on published days that await review, are closed or are never restated."""
    from platform_assets.defs.catalog import feed_log
    from platform_assets.gmv import restating
    from platform_assets.gmv.history import total
    from platform_assets.gmv.review import review as look

    with opened_lake(folder) as lake:
        found = look(lake, partial(feed_log, lake.project))
    if form == "table" and found.days:
        days = ((day, e.why, total(e.published.figures), total(e.current), e.gap) for day, e in found.days.items())
        show(("date", "state", "published", "would_be", "change"), days)
        click.echo()
    if form != "table" or found.days:
        show(
            ("date", "state", *_LINE),
            ((day, found.days[day].why, *vars(e).values()) for day, lines in found.movements.items() for e in lines),
            form,
        )
    if restating.to_review(found.days):
        say(
            f"\nTo publish the days that await review: gmv approve {restating.change_id(found.days)} --by NAME --reason WHY"
        )
    elif not found.days:
        say("No published day is withheld.")
