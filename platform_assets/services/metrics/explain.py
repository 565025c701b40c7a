"""The lines of an explanation as a table."""

from collections.abc import Sequence
from datetime import date

from platform_assets.metrics.figures import Totals, add_up, format_totals
from platform_assets.metrics.gold.reading import Report
from platform_assets.metrics.history.explain import Explanation
from platform_assets.metrics.history.lines import Line
from platform_assets.metrics.history.replay import line_columns
from platform_assets.metrics.metric import MetricSpec

Labelled = Sequence[tuple[Sequence[object], Sequence[Line]]]  # Lines, with the cells that go before each.


def table_of(spec: MetricSpec, labels: Sequence[str], parts: Labelled) -> Report:
    columns = line_columns(spec, (line for _, lines in parts for line in lines))
    rows = [(*cells, *columns.cells(line)) for cells, lines in parts for line in lines]
    return Report([*labels, *columns.names], rows, [])


def total_of(spec: MetricSpec, lines: Sequence[Line]) -> Totals:
    return add_up([spec.layout.empty.totals, *(line.amounts for line in lines)])


def describe_unpublished(spec: MetricSpec, found: Explanation) -> list[str]:
    if found.unpublished_error:
        return [f"Warning: it is not known what would move now. {found.unpublished_error}"]
    if not found.unpublished:
        return []
    change = format_totals(total_of(spec, found.unpublished), signed=True)
    return [f"Changes that have come since would move it by {change}, and are not published."]


def table_of_day(spec: MetricSpec, day: date, found: Explanation) -> Report:
    """The entries behind the day's latest version, then the movements that led to each version."""
    parts = [(found.versions[-1].version, found.entries), *found.movements.items()]
    table = table_of(spec, ("version", "date"), [((version, day), lines) for version, lines in parts])
    return Report(table.columns, table.rows, describe_unpublished(spec, found))
