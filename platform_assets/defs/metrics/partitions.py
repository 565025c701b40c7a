"""What gold's partitions and checks show."""

import base64
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import islice
from typing import Any

import dagster as dg

from platform_assets.core.wording import plural
from platform_assets.defs.metrics.names import Names, step_of
from platform_assets.defs.steps import table
from platform_assets.metrics.figures import Totals, format_amount
from platform_assets.metrics.gold import chart, restating
from platform_assets.metrics.gold.publish import Day
from platform_assets.metrics.gold.restating import Withheld
from platform_assets.metrics.history.lines import Line
from platform_assets.metrics.history.replay import line_columns
from platform_assets.metrics.history.versions import History
from platform_assets.metrics.metric import MetricSpec

SHOWN_ROWS = 100
MOST_CHARTS = 4


def _exact(totals: Totals) -> str:
    amounts = {name: format_amount(amount).replace(",", "") for name, amount in totals.items()}
    return ", ".join(amounts.values() if len(amounts) == 1 else (f"{name} {text}" for name, text in amounts.items()))


def describe_day(spec: MetricSpec, day: Day, key: date) -> dict[str, Any]:
    layout, noun = day.figures.layout, spec.naming.entry_noun
    metadata: dict[str, Any] = {"dagster/partition_row_count": len(day.figures)}
    for name, amount in day.figures.totals.items():
        metadata[name] = _exact({name: amount})
        metadata[f"{name}_plot"] = float(amount)  # Dagster plots only floats. The figure itself is the text.
    if layout.dimensions:
        rows = [dict(zip(layout.names[1:], row, strict=True)) for row in islice(day.figures.rows(), SHOWN_ROWS)]
        if len(day.figures) > SHOWN_ROWS:
            rows.append(dict.fromkeys(rows[0]) | {layout.dimensions[0]: f"{len(day.figures) - SHOWN_ROWS:,} more rows"})
        metadata[f"by_{'_and_'.join(layout.dimensions)}"] = table(rows)
    metadata["history_version"] = str(day.version)
    if day.restated and day.before is not None:
        metadata |= {"restated_from": _exact(day.before.totals), "restated_because": day.cause}
        if day.movements:
            metadata["moved_by"] = _lines(spec, day.movements, with_reason=True)
    if day.entries is not None:
        metadata[plural(noun)] = day.entries
    if day.largest:
        metadata[f"largest_{plural(noun)}"] = _lines(spec, day.largest, with_reason=False)
    if day.figures or day.restated:
        metadata[f"every_{noun}"] = f"platform-assets {spec.naming.command('explain', str(key))}"
    return metadata


def _lines(spec: MetricSpec, lines: Sequence[Line], with_reason: bool) -> dg.MetadataValue:
    columns = line_columns(spec, lines)
    # A user's column may have the name of one of ours.
    names = [f"{name} " if name in columns.names[:at] else name for at, name in enumerate(columns.names)]
    shown = slice(0 if with_reason else 1, None if any(line.file for line in lines) else -2)
    return table([dict(zip(names[shown], columns.cells(line)[shown], strict=True)) for line in lines])


def charts(spec: MetricSpec, history: History) -> dict[str, Any]:
    metadata = {}
    for measure in spec.layout.measure_names[:MOST_CHARTS]:
        png = chart.draw(history, measure)
        if png:
            image = f"![{measure} over time](data:image/png;base64,{base64.b64encode(png).decode()})"
            metadata[f"{measure}_over_time"] = dg.MetadataValue.md(image)
    return metadata


def describe_gaps(spec: MetricSpec, days: Mapping[date, Withheld]) -> dict[str, Any]:
    if not days:
        return {}
    rows = [
        {
            "date": day,
            "why": each.why,
            "published": _exact(each.published.figures.totals),
            "silver": _exact(each.current.totals),
            "gap": _exact(each.gap),
        }
        for day, each in list(days.items())[-SHOWN_ROWS:]
    ]
    metadata = {"summary": " ".join(restating.describe_gaps(spec.naming, days)), "days": table(rows)}
    if restating.to_review(days):
        names = Names(spec.naming.metric)
        config = f"approve: '{restating.change_id(days)}'\n      approved_by: ''\n      approval_reason: ''"
        metadata["to_approve"] = dg.MetadataValue.md(
            f"Launch `{names.gold_job}` for any published day, with:\n\n"
            f"```yaml\nops:\n  {step_of(names.gold)}:\n    config:\n      {config}\n```"
        )
    return metadata
