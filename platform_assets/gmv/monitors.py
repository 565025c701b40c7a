"""Signs that GMV is about to be wrong, though every figure ties. Each stays quiet until it has history to judge by."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from statistics import mean, median, pstdev

from platform_assets.core.queries import query
from platform_assets.core.settings import MonitorSettings
from platform_assets.core.wording import counted
from platform_assets.gmv import history, restating, silver
from platform_assets.gmv.feeds import FEEDS, FeedLog
from platform_assets.gmv.gold import current_figures
from platform_assets.gmv.history import Figures, total
from platform_assets.gmv.lake import Lake

OF_EACH_FEED = {
    "usual_row_count": "Yesterday's events are about as many as on the same weekday before.",
    "not_quiet": "Events have come lately.",
}
OF_GOLD = {
    "usual_gmv": "The latest day is near its 7-day and 30-day averages.",
    "published_on_time": "Yesterday is published by the deadline.",
    "few_unknown": "Little of the last week's GMV waits for its subsidiary.",
    "no_money_in_dlq": "No more than the allowed amount waits in the DLQ.",
    "events_on_time": "Few of the last week's sales arrived late.",
    "nothing_to_review": "No restatement awaits review.",
    "little_withheld": "Days that are closed, or never restated, are within the allowed amount of silver.",
    "monitors_ran": "The monitors could read the warehouse and the lake.",
}
_LEAST_DAYS, _LEAST_PURCHASES = 3, 20

Said = tuple[bool, str]  # Whether all is well, and what was seen.


@dataclass(frozen=True)
class Reading:
    monitor: str
    feed: str | None  # None for gold.
    passed: bool
    message: str


def read_all(lake: Lake, log: FeedLog, in_dlq: Sequence[str | None], now: datetime) -> Iterator[Reading]:
    """`in_dlq` has the amount of each purchase event that waits in the DLQ, as its file spelled it. The caller has the turn."""
    limits = lake.settings.monitors
    day = _last_day_due(now, limits)
    for feed in FEEDS:
        lake.view("feed", lake.events(feed, log.bronze_paths))
        counts = [count for (count,) in lake.sql.execute(query("monitors/feed_rows"), {"day": day}).fetchall()]
        loaded = [load.loaded_at for load in log.standing if load.feed == feed and load.events and load.loaded_at]
        yield Reading("usual_row_count", feed, *_usual_row_count(counts, day, limits))
        yield Reading("not_quiet", feed, *_not_quiet(loaded, now, limits))
    published = history.published_days(lake)
    days = {each: was.figures for each, was in published.items()}
    yield Reading("usual_gmv", None, *_usual_gmv(days, limits))
    yield Reading("published_on_time", None, *_published_on_time(days, now, limits))
    yield Reading("few_unknown", None, *_few_unknown(days, limits))
    yield Reading("no_money_in_dlq", None, *_no_money_in_dlq(in_dlq, limits))
    lake.view("feed", lake.events("purchase", log.bronze_paths))
    (lateness,) = lake.sql.execute(
        query("monitors/late_events"), {"day": day, "late_days": limits.late_days}
    ).fetchall()
    yield Reading("events_on_time", None, *_events_on_time(lateness, limits))
    if not silver.why_behind(lake, manifest := silver.manifest_of(lake), log):
        silver.attach(lake, manifest, log)
        withheld = restating.withheld(lake.settings, published, current_figures(lake)[0])
        waiting = restating.to_review(withheld)
        kept = {day: each for day, each in withheld.items() if day not in waiting}
        is_little = sum(abs(each.gap) for each in kept.values()) <= limits.withheld_amount
        yield Reading(
            "nothing_to_review", None, not waiting, " ".join(restating.told(waiting)) or "Nothing awaits review."
        )
        yield Reading("little_withheld", None, is_little, " ".join(restating.told(kept)) or "Nothing is withheld.")


def _last_day_due(now: datetime, limits: MonitorSettings) -> date:
    """Until gold is due, a file with yesterday's events may still be on its way."""
    return (now - timedelta(hours=limits.gold_by_hour)).date() - timedelta(days=1)


def _usual_row_count(counts: list[int], day: date, limits: MonitorSettings) -> Said:
    events, *earlier = counts
    if len(earlier) < _LEAST_DAYS:
        return True, f"It takes {_LEAST_DAYS} earlier {day:%A}s to judge, and there are {len(earlier)}."
    usual = median(earlier)
    gap = abs(events - usual)
    is_off = gap * 100 > usual * float(limits.row_change_pct) and gap > limits.deviations * max(
        pstdev(earlier), usual**0.5, 1
    )
    return not is_off, f"{counted(events, 'event')} arrived on {day}. On a {day:%A}, {usual:,g} is usual."


def _not_quiet(loaded: list[datetime], now: datetime, limits: MonitorSettings) -> Said:
    if len({moment.date() for moment in loaded}) < _LEAST_DAYS:
        return True, f"It takes loads on {_LEAST_DAYS} days to expect more."
    return now - max(loaded) <= timedelta(
        hours=limits.quiet_hours
    ), f"Its last events were loaded at {max(loaded):%Y-%m-%d %H:%M} UTC."


def _since_the_first_sale(days: Mapping[date, Figures]) -> list[date]:
    first = min((day for day, figures in days.items() if figures), default=date.max)
    return sorted(day for day in days if day >= first)


def _usual_gmv(days: Mapping[date, Figures], limits: MonitorSettings) -> Said:
    known = _since_the_first_sale(days)
    if len(known) <= 7:
        return True, "It takes 7 published days after the first sale to judge."
    gmv, passed, said = total(days[known[-1]]), True, []
    for size in (size for size in (7, 30) if len(known) > size):
        window = [total(days[day]) for day in known[-size - 1 : -1]]
        gap = abs(gmv - (usual := mean(window)))
        passed &= gap * 100 <= usual * limits.gmv_change_pct or gap <= limits.deviations * float(pstdev(window))
        passed &= bool(gmv) or not all(window)  # However much the days vary, none of them was empty.
        said.append(f"the {size}-day average is about {usual:,.0f}")
    return passed, f"GMV on {known[-1]} is {gmv:,}, and {' and '.join(said)}."


def _published_on_time(days: Mapping[date, Figures], now: datetime, limits: MonitorSettings) -> Said:
    due = _last_day_due(now, limits)
    if not days or due < min(days):
        return True, "No day was due since gold was first published."
    return (
        due in days,
        f"{due} is {'not ' * (due not in days)}published. It was due by {limits.gold_by_hour:02}:00 UTC the day after.",
    )


def _few_unknown(days: Mapping[date, Figures], limits: MonitorSettings) -> Said:
    if len(week := _since_the_first_sale(days)[-7:]) < 7:
        return True, "It takes 7 published days from the first sale to judge."
    unknown, gmv = sum(days[day].get("unknown", Decimal("0.00")) for day in week), sum(total(days[day]) for day in week)
    return (
        unknown * 100 <= gmv * limits.unknown_pct,
        f"{unknown:,} of the {gmv:,} from {week[0]} to {week[-1]} is under unknown.",
    )


def _no_money_in_dlq(amounts: Sequence[str | None], limits: MonitorSettings) -> Said:
    plain = [abs(Decimal(text)) for text in amounts if text and re.fullmatch(r"\s*-?[0-9]{1,30}(\.[0-9]+)?\s*", text)]
    money, unread = sum(plain, Decimal("0.00")), len(amounts) - len(plain)
    said = f"The DLQ has {counted(len(amounts), 'purchase event')}, for {money:,}"
    # An amount that cannot be read could be any.
    return money <= limits.dlq_amount and not unread, said + (
        f" and {counted(unread, 'amount')} that cannot be read." if unread else "."
    )


def _events_on_time(lateness: tuple[int, int, int, int], limits: MonitorSettings) -> Said:
    purchases, late, usual, most = lateness
    if purchases < _LEAST_PURCHASES:
        return True, f"It takes {_LEAST_PURCHASES} sales in a week to judge."
    said = f"Of last week's {purchases:,} sales, {late:,} arrived over {counted(limits.late_days, 'day')} after their release."
    return (
        late * 100 <= purchases * limits.late_pct,
        f"{said} The median is {counted(usual, 'day')}, and the most {most:,}.",
    )
