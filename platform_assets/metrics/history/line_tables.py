"""Explanations as Arrow tables, for those too long to hold as objects. Each adds up to the figures, or is refused."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from platform_assets.core.queries import identifier
from platform_assets.metrics.figures import MAX_DIGITS, Figures
from platform_assets.metrics.history.lines import AMOUNT, DIMENSION, ENTRY, unexplained_days
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.replay import checked_movements, replaying
from platform_assets.metrics.history.versions import PublishedDay
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, Replay


@dataclass(frozen=True)
class Step:
    """A day's move from what was published, or from nothing, to the figures of a later version."""

    day: date
    was: PublishedDay | None
    now: Version
    figures: Figures


def of_steps(metric: Metric, log: LoadLog, steps: Sequence[Step]) -> pa.Table:
    """The columns of `history.lines`, with the `version` that each line led to and its `position`."""
    return replaying(
        metric,
        log,
        {step.day for step in steps},
        lambda replay: _joined(metric.lake, _moved(metric, log, replay, steps)),
    )


def of_entries(metric: Metric, log: LoadLog, days: Mapping[date, PublishedDay]) -> pa.Table:
    """The entries behind these days. The newest of their versions serves for each day that it gives the figures of."""
    newest = max((each.made for each in days.values()), key=lambda made: made.version)

    def work(replay: Replay) -> pa.Table:
        table = replay.movements(None, newest, days)
        others = unexplained_days(metric.lake, table, (), (each.figures for each in days.values()))
        others = sorted({*others, *(day for day, each in days.items() if each.made.layout != newest.layout)})
        is_other = pc.is_in(table["date"], pa.array(others, pa.date32()))
        steps = [Step(day, None, days[day].made, days[day].figures) for day in others]
        parts = [(newest.version, table.filter(pc.invert(is_other))), *_moved(metric, log, replay, steps)]
        return _joined(metric.lake, parts)

    return replaying(metric, log, days, work)


def _moved(metric: Metric, log: LoadLog, replay: Replay, steps: Sequence[Step]) -> list[tuple[int, pa.Table]]:
    groups: dict[tuple[int, int], list[Step]] = defaultdict(list)
    for step in steps:
        groups[step.now.version, step.was.version if step.was else 0].append(step)
    parts = []
    for (version, _), group in sorted(groups.items()):
        before, after = {step.day: step.was for step in group}, {step.day: step.figures for step in group}
        table = checked_movements(metric.lake, replay, before, group[0].now, after, log)
        parts.append((version, table))
    return parts


def _joined(lake: Lake, parts: Sequence[tuple[int, pa.Table]]) -> pa.Table:
    """Versions may differ in their columns' types, so entries become text, and amounts get the most places."""
    scales: dict[str, int] = defaultdict(int)
    for field in (field for _, table in parts for field in table.schema):
        scales[field.name] = max(scales[field.name], getattr(field.type, "scale", 0))

    def column(name: str) -> str:
        if name.startswith(AMOUNT):
            return f"{identifier(name)}::decimal({MAX_DIGITS}, {scales[name]}) as {identifier(name)}"
        is_text = name.startswith((ENTRY, DIMENSION))
        return f"{identifier(name)}::varchar as {identifier(name)}" if is_text else identifier(name)

    selects, start = [], 0
    for number, (version, table) in enumerate(parts):
        lake.sql.register(f"part_{number}", table.append_column("position", pa.arange(start, start + len(table))))
        columns = ", ".join(map(column, table.column_names))
        selects.append(f"select {version} as version, position, {columns} from part_{number}")
        start += len(table)
    return lake.sql.sql(" union all by name ".join(selects)).to_arrow_table()
