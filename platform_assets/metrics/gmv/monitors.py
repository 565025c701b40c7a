"""The monitors that only GMV has, since they look at its feeds' events."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from platform_assets.core.config.settings import MonitorSettings
from platform_assets.core.queries import query
from platform_assets.core.wording import counted
from platform_assets.metrics.gmv import bronze
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.monitors import arrivals
from platform_assets.metrics.monitors.observation import Evidence, Monitor, Observation, Verdict

_OF_EACH_FEED = {
    "usual_row_count": "Yesterday's events are about as many as on the same weekday before.",
    "not_quiet": "Events have come lately.",
}
MONITORS = (
    *(Monitor(name, description, feed) for feed in FEEDS for name, description in _OF_EACH_FEED.items()),
    Monitor("no_money_in_dlq", "No more than the allowed amount waits in the DLQ."),
    Monitor("events_on_time", "Few of the last week's sales arrived late."),
)
_LEAST_PURCHASES = 20
_PLAIN_AMOUNT = re.compile(r"\s*-?[0-9]{1,30}(\.[0-9]+)?\s*")


def observe(lake: Lake, evidence: Evidence) -> Iterator[Observation]:
    limits, log, day = lake.project.settings.gmv.monitors, evidence.log, evidence.day
    for feed in FEEDS:
        lake.view("feed", bronze.events(lake, feed, log.bronze_paths))
        count, *earlier = (row[0] for row in lake.sql.execute(query("monitors/feed_rows"), {"day": day}).fetchall())
        seen = f"{counted(count, 'event')} arrived"
        yield Observation("usual_row_count", feed, *arrivals.usual_count(count, earlier, day, seen, limits))
        loads = [load for load in log.active if load.source == feed]
        yield Observation("not_quiet", feed, *arrivals.not_quiet(loads, "event", evidence.now, limits))
    amounts = evidence.dead_letters.cells("purchase", "purchase_total_value")
    yield Observation("no_money_in_dlq", None, *_no_money_in_dlq(amounts, limits))
    lake.view("feed", bronze.events(lake, "purchase", log.bronze_paths))
    lateness = lake.sql.execute(query("monitors/late_events"), {"day": day, "late_days": limits.late_days}).fetchall()
    yield Observation("events_on_time", None, *_events_on_time(lateness[0], limits))


def _no_money_in_dlq(amounts: Sequence[str | None], limits: MonitorSettings) -> Verdict:
    readable = [abs(Decimal(text)) for text in amounts if text and _PLAIN_AMOUNT.fullmatch(text)]
    money, unreadable = sum(readable, Decimal("0.00")), len(amounts) - len(readable)
    message = f"The DLQ has {counted(len(amounts), 'purchase event')}, for {money:,}"
    if unreadable:  # Such an amount could be any.
        return Verdict(False, f"{message} and {counted(unreadable, 'amount')} that cannot be read.")
    return Verdict(money <= limits.dlq_amount, f"{message}.")


def _events_on_time(lateness: tuple[int, int, int, int], limits: MonitorSettings) -> Verdict:
    purchases, late, usual, most = lateness
    if purchases < _LEAST_PURCHASES:
        return Verdict(True, f"It takes {_LEAST_PURCHASES} sales in a week to judge.")
    return Verdict(
        late * 100 <= purchases * limits.late_pct,
        f"Of last week's {purchases:,} sales, {late:,} arrived over {counted(limits.late_days, 'day')} after their "
        f"release. The median is {counted(usual, 'day')}, and the most {most:,}.",
    )
