"""The arguments that the commands about metrics share."""

from datetime import UTC, datetime

import click

DAY = click.DateTime(["%Y-%m-%d"])

name_argument = click.argument("name")


def timestamp(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        given = datetime.fromisoformat(text.strip().upper().removesuffix(" UTC"))
        return given.astimezone(UTC).replace(tzinfo=None) if given.tzinfo else given
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "give a time like 2026-01-31T18:00:00. With no offset it is UTC, and a day is its start."
        ) from None
