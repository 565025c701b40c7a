"""The settings and the queries that decide GMV's figures, as they are today and as each version had them."""

import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from platform_assets.core.config.settings import GmvSettings
from platform_assets.core.queries import literal, query
from platform_assets.metrics.history.provenance import Rules, Version
from platform_assets.metrics.lake import Lake

SILVER, COUNTED, FIGURES = "silver/purchase_clean", "gold/counted_purchases", "gold/daily_gmv"
_QUERIES = (SILVER, COUNTED, FIGURES)
_SETTINGS = {"ordering", "sequence_column", "refunds"}


def current(settings: GmvSettings) -> Rules:
    return Rules(settings.model_dump(include=_SETTINGS), {name: query(name) for name in _QUERIES})


def of_version(version: Version) -> Rules:
    """A version in format 1 did not store its queries. `first_rules` has those of the release that wrote it."""
    settings = {name: value for name, value in json.loads(version.rules).items() if name in _SETTINGS}
    return Rules(settings, version.definition or {name: _first_query(name) for name in _QUERIES})


def _first_query(name: str) -> str:
    path = files(__package__) / "first_rules" / f"{name.partition('/')[2]}.sql"
    return path.read_text(encoding="utf-8").strip().removesuffix(";")


def as_row(settings: GmvSettings, chosen: Mapping[str, Any], events_loaded: int = 0) -> str:
    """A query for the one row that `sql/` knows as `rules`."""
    settings = settings.model_copy(update=chosen)
    return (
        f"select {literal(settings.ordering)} as ordering, {settings.sequence_column is not None} as by_sequence, "
        f"{literal(settings.refunds)} as refunds, date '{settings.start_date}' as start_date, "
        f"{events_loaded} as events_loaded"
    )


def register(lake: Lake, chosen: Mapping[str, Any] | None = None, events_loaded: int = 0) -> None:
    """Makes the views `rules` and `subsidiaries`. `chosen` takes the place of today's settings."""
    settings = lake.project.settings.gmv
    lake.view("rules", as_row(settings, chosen or {}, events_loaded))
    lake.view("subsidiaries", f"select unnest([{', '.join(map(literal, settings.subsidiaries))}]) as subsidiary")
