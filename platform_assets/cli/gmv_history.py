"""The `gmv` commands that only read: `show`, `history`, `explain` and `review`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from platform_assets.cli.output import format_option, say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import counted

if TYPE_CHECKING:
    from platform_assets.gmv.lake import Lake

DAY = click.DateTime(["%Y-%m-%d"])
_LINE = ("reason", "purchase_id", "subsidiary", "amount", "file", "line")


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    try:
        given = datetime.fromisoformat(text.strip().upper().removesuffix(" UTC")) if text is not None else None
        return given.astimezone(UTC).replace(tzinfo=None) if given and given.tzinfo else given
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "give a time like 2026-01-31T18:00:00. With no offset it is UTC, and a day is its start."
        ) from None


@contextmanager
def _lake(folder: Path | None) -> Iterator["Lake"]:
    import duckdb

    from platform_assets.defs.folders import lake_files
    from platform_assets.gmv.lake import Lake, plain_errors

    with duckdb.connect() as connection, plain_errors():
        yield Lake(project := Project.open(folder), connection, lake_files(project))


@click.command("show")
@click.option("--from", "first", type=DAY, metavar="DAY")
@click.option("--to", "last", type=DAY, metavar="DAY")
@click.option("--as-of", metavar="TIME", callback=_moment, help="From the events that had arrived by then.")
@click.option("--published-at", metavar="TIME", callback=_moment, help="As readers saw it then.")
@format_option
@click.pass_obj
def show_gmv(
    folder: Path | None,
    first: datetime | None,
    last: datetime | None,
    as_of: datetime | None,
    published_at: datetime | None,
    form: str,
) -> None:
    """Print published GMV."""
    from platform_assets.gmv import reading

    if first and last and first > last:
        raise ConfigError("--from is after --to. Swap them.")
    if as_of and published_at:
        raise ConfigError("--as-of and --published-at are two questions. Ask one at a time.")
    with _lake(folder) as lake:
        rows = _as_of(lake, as_of) if as_of else reading.daily_gmv(lake, published_at)
    show(
        ["date", "subsidiary", "gmv"],
        (row for row in rows if (first or datetime.min).date() <= row[0] <= (last or datetime.max).date()),
        form,
    )
    if not rows and not as_of and not published_at:
        say(f"No sales are published in {lake.project.root}. `gmv build` publishes what has been ingested.")


def _as_of(lake: "Lake", moment: datetime) -> list[tuple[date, str, Decimal]]:
    from platform_assets.defs.catalog import feed_log
    from platform_assets.gmv import holds, past
    from platform_assets.gmv.gold import yesterday

    say(f"From the events that had arrived by {moment} UTC. These are not published figures.")
    for reason in holds.of_feeds(log := feed_log(lake.project)):
        say(f"Warning: {reason}")
    return [row for row in past.as_of(lake, log, moment) if lake.settings.start_date <= row[0] <= yesterday()]


@click.command("history")
@click.argument("day", type=DAY, metavar="DAY")
@format_option
@click.pass_obj
def history_of(folder: Path | None, day: datetime, form: str) -> None:
    """Print every version of a day: when it was published, by which run and from which loads."""
    from platform_assets.gmv import history

    with _lake(folder) as lake:
        versions = history.of_day(lake, day.date())
    facts = (
        "run_id",
        "loads",
        *["approved_by", "approval_reason"] * (form != "table" or any(each.made.approved_by for each in versions)),
    )
    facts += ("rules",) * (form != "table" or len({each.made.rules for each in versions}) > 1)
    rows = [
        (
            each.version,
            each.made.published_at,
            day.date(),
            name,
            each.figures.get(name or ""),
            *(getattr(each.made, fact) for fact in facts),
        )
        for each in versions
        for name in each.figures or [None]
    ]
    show(("version", "published_at", "date", "subsidiary", "gmv", *facts), rows, form)
    if not rows:
        say(f"{day.date()} has not been published.")


@click.command()
@click.argument("day", type=DAY, metavar="DAY")
@format_option
@click.pass_obj
def explain(folder: Path | None, day: datetime, form: str) -> None:
    """Print the purchases behind a day's figure, and those that moved it in each restatement."""
    from platform_assets.defs.catalog import feed_log
    from platform_assets.gmv import explaining
    from platform_assets.gmv.history import total

    with _lake(folder) as lake:
        found = explaining.explain(lake, feed_log(lake.project), day.date())
    last = found.versions[-1]
    if form != "table":
        parts = [(last.version, found.purchases), *found.movements.items()]
        show(("version", *_LINE), ((version, *vars(each).values()) for version, lines in parts for each in lines), form)
        return
    click.echo(
        f"{day.date()} is {total(last.figures):,} in version {last.version}, from {counted(len(found.purchases), 'purchase')}.\n"
    )
    show(_LINE[1:], (list(vars(each).values())[1:] for each in found.purchases))
    for was, now in zip(found.versions, found.versions[1:], strict=False):
        old, new = total(was.figures), total(now.figures)
        click.echo(
            f"\nVersion {now.version}, of {now.made.published_at:%Y-%m-%d %H:%M} UTC, moved it by {new - old:+,}, from {old:,} to {new:,}.\n"
        )
        show(_LINE, (list(vars(each).values()) for each in found.movements[now.version]))


@click.command()
@format_option
@click.pass_obj
def review(folder: Path | None, form: str) -> None:
    """Print what would move on published days that await review, are closed or are never restated."""
    from platform_assets.defs.catalog import feed_log
    from platform_assets.gmv import restating
    from platform_assets.gmv.history import total
    from platform_assets.gmv.review import review as look

    with _lake(folder) as lake:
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
