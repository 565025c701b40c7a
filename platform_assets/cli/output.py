"""Results go to stdout, as a table, CSV or JSON. Everything else goes to stderr."""

import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain

import click

from platform_assets.core.wording import distinct_names, printable

BAD_DATA, COULD_NOT_RUN, STOPPED = 1, 4, 130

format_option = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)

_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def say(message: object) -> None:
    click.echo("\n".join(map(printable, str(message).split("\n"))), err=True)


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def _text(value: object) -> str:
    plain = _plain(value)
    return "" if plain is None else plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def show(columns: Sequence[str], rows: Iterable[Sequence[object]], form: str = "table") -> None:
    if form == "csv":
        sys.stdout.writelines((",".join(map(_field, row)) or '""') + "\n" for row in chain([columns], rows))
    elif form == "json":
        keys = distinct_names(columns)
        opening = "["
        for row in rows:
            sys.stdout.write(
                f"{opening}\n  {json.dumps(dict(zip(keys, map(_plain, row), strict=True)), ensure_ascii=False)}"
            )
            opening = ","
        sys.stdout.write("[]\n" if opening == "[" else "\n]\n")
    else:
        _show_table(columns, list(rows))


def _field(value: object) -> str:
    """The csv module, before Python 3.12, cannot keep an empty text apart from NULL."""
    text = _text(value)
    return '"' + text.replace('"', '""') + '"' if value == "" or _NEEDS_QUOTES.search(text) else text


def _show_table(columns: Sequence[str], rows: list[Sequence[object]]) -> None:
    from tabulate import tabulate

    numeric = [any(isinstance(row[at], int | float | Decimal) for row in rows) for at in range(len(columns))]
    cells = [[printable(_text(value)) for value in row] for row in rows]
    alignment = ["right" if each else "left" for each in numeric] if rows else None
    headers = [printable(name) for name in columns]
    click.echo(tabulate(cells, headers, disable_numparse=True, colalign=alignment, preserve_whitespace=True))
