"""Lists in metadata that may be too long to show whole."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from platform_assets.core.wording import counted
from platform_assets.defs.steps import table

SHOWN_ROWS = 100
CONSOLE = "in_the_console"


def cut_list(name: str, rows: Sequence[Mapping[str, object]], total: int, page: str) -> dict[str, Any]:
    """`rows` are some of `total`. `page` is the console's page on the subject."""
    if total <= len(rows):
        return {name: table(rows)}
    return {
        name: table(rows),
        f"{name}_not_shown": counted(total - len(rows), "more row"),
        CONSOLE: dg.MetadataValue.url(page),
    }
