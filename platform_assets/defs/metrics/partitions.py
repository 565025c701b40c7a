"""What gold's partitions show. It comes from stored history, so it is the same whichever run records it."""

import base64
import json
from collections.abc import Sequence
from datetime import date
from itertools import islice
from typing import Any

import dagster as dg

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.wording import counted, plural
from platform_assets.defs.steps import cut_table, table
from platform_assets.metrics.figures import Totals, format_amount
from platform_assets.metrics.gold import chart
from platform_assets.metrics.gold.publish import Day, Publication
from platform_assets.metrics.gold.restating import Withheld
from platform_assets.metrics.history.lines import Line
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.replay import line_columns
from platform_assets.metrics.history.versions import History, PublishedDay
from platform_assets.metrics.metric import MetricSpec

CONSOLE = "in_the_console"
MOST_CHARTS = 4
SHOWN_VERSIONS = 10
SHOWN_GROUPS = 100


def exact(totals: Totals) -> str:
    amounts = {name: format_amount(amount).replace(",", "") for name, amount in totals.items()}
    return ", ".join(amounts.values() if len(amounts) == 1 else (f"{name} {text}" for name, text in amounts.items()))


def describe_gap(withheld: Withheld) -> str:
    return f"{withheld.why}: by {exact(withheld.gap)} to {exact(withheld.current.totals)}"


def describe_day(spec: MetricSpec, publication: Publication, key: date, links: ConsoleLinks) -> dict[str, Any]:
    day, versions, withheld = publication.days[key], publication.history.days[key], publication.withheld.get(key)
    page, made = links.day(spec.naming.metric, key), versions[-1].made
    totals = {name: exact({name: amount}) for name, amount in day.figures.totals.items()}
    metadata: dict[str, Any] = {"date": key.isoformat(), **totals}
    if withheld:
        metadata["withheld_change"] = describe_gap(withheld)
        metadata["review"] = dg.MetadataValue.url(links.review(spec.naming.metric))
    if len(versions) > 1:
        metadata |= {"restated_from": exact(versions[-2].figures.totals), "restated_because": day.cause}
        if made.approved_by:
            metadata["approved_by"] = ": ".join(filter(None, (made.approved_by, made.approval_reason)))
    metadata |= {
        "published_at": _published_at(made),
        "history_version": str(day.version),
        "rules": ", ".join(f"{name}: {value}" for name, value in json.loads(made.rules).items() if value is not None),
        CONSOLE: dg.MetadataValue.url(page),
    }
    if day.movements:
        metadata["moved_by"] = table(_rows(spec, day.movements, with_reason=True))
    if len(versions) > 1:
        metadata |= _versions(versions, page)
    metadata |= _contents(spec, day, page)
    if day.figures or len(versions) > 1:
        metadata[f"every_{spec.naming.entry_noun}"] = f"platform-assets {spec.naming.command('explain', str(key))}"
    return metadata | totals  # A user's measure may have the name of one of our entries.


def _published_at(version: Version) -> str:
    return f"{version.published_at:%Y-%m-%d %H:%M:%S} UTC"


def _versions(versions: Sequence[PublishedDay], page: str) -> dict[str, Any]:
    rows = [
        {"version": each.version, "published_at": _published_at(each.made), "total": exact(each.figures.totals)}
        for each in reversed(versions)
    ]
    return cut_table("versions", rows, page, SHOWN_VERSIONS)


def _contents(spec: MetricSpec, day: Day, page: str) -> dict[str, Any]:
    layout, entries = day.figures.layout, plural(spec.naming.entry_noun)
    metadata: dict[str, Any] = {}
    if layout.dimensions:
        rows = [dict(zip(layout.names[1:], row, strict=True)) for row in islice(day.figures.rows(), SHOWN_GROUPS)]
        metadata |= cut_table(f"by_{'_and_'.join(layout.dimensions)}", rows, page, SHOWN_GROUPS, len(day.figures))
    if day.entries is not None:
        metadata[entries] = day.entries
    if day.largest:
        metadata |= cut_table(
            f"largest_{entries}", _rows(spec, day.largest, with_reason=False), page, total=day.entries
        )
    # Dagster plots only floats. The figure itself is the text.
    metadata |= {f"{name}_plot": float(amount) for name, amount in day.figures.totals.items()}
    return metadata | {"dagster/partition_row_count": len(day.figures)}


def _rows(spec: MetricSpec, lines: Sequence[Line], with_reason: bool) -> list[dict[str, Any]]:
    columns = line_columns(spec, lines)
    # A user's column may have the name of one of ours.
    names = [f"{name} " if name in columns.names[:at] else name for at, name in enumerate(columns.names)]
    shown = slice(0 if with_reason else 1, None if any(line.file for line in lines) else -2)
    return [dict(zip(names[shown], columns.cells(line)[shown], strict=True)) for line in lines]


def charts(spec: MetricSpec, history: History, links: ConsoleLinks) -> dict[str, Any]:
    metadata, measures = {}, spec.layout.measure_names
    for measure in measures[:MOST_CHARTS]:
        png = chart.draw(history, measure)
        if png:
            image = f"![{measure} over time](data:image/png;base64,{base64.b64encode(png).decode()})"
            metadata[f"{measure}_over_time"] = dg.MetadataValue.md(image)
    if len(measures) > MOST_CHARTS:
        metadata["charts_not_shown"] = dg.MetadataValue.md(
            f"[{counted(len(measures) - MOST_CHARTS, 'more measure')}]({links.metric(spec.naming.metric)})"
        )
    return metadata
