"""The `gmv` commands that read published figures: `show` and `history`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from platform_assets.cli.output import format_option, say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project

if TYPE_CHECKING:
    from platform_assets.gmv.lake import Lake

DAY = click.DateTime(["%Y-%m-%d"])


def moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    try:
        given = datetime.fromisoformat(text.strip().upper().removesuffix(" UTC")) if text is not None else None
        return given.astimezone(UTC).replace(tzinfo=None) if given and given.tzinfo else given
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "give a time like 2026-01-31T18:00:00. With no offset it is UTC, and a day is its start."
        ) from None


@contextmanager
def opened_lake(folder: Path | None) -> Iterator["Lake"]:
    import duckdb

    from platform_assets.defs.folders import lake_files
    from platform_assets.gmv.lake import Lake, plain_errors

    with duckdb.connect() as connection, plain_errors():
        yield Lake(project := Project.open(folder), connection, lake_files(project))


@click.command("show")
@click.option("--from", "first", type=DAY, metavar="DAY")
@click.option("--to", "last", type=DAY, metavar="DAY")
@click.option("--as-of", metavar="TIME", callback=moment, help="From the events that had arrived by then.")
@click.option("--published-at", metavar="TIME", callback=moment, help="As readers saw it then.")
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
    with opened_lake(folder) as lake:
        rows = _as_of(lake, as_of) if as_of else reading.daily_gmv(lake, published_at)
    show(
        ["date", "subsidiary", "gmv"],
        (row for row in rows if (first or datetime.min).date() <= row[0] <= (last or datetime.max).date()),
        form,
    )
    if not rows and published_at:
        say(f"No sales had been published by {published_at} UTC.")
    elif not rows and not as_of:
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

    with opened_lake(folder) as lake:
        versions = history.of_days(lake, day.date(), day.date()).get(day.date(), [])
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
