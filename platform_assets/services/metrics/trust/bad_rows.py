"""Which days the open bad rows of a metric's sources could count on, once they are corrected."""

from collections.abc import Iterator, Sequence
from datetime import date

from platform_assets.core.wording import counted
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.dlq.dead_letters import DeadLetter
from platform_assets.ingestion.sources.source import Source
from platform_assets.metrics.gmv.feeds import ID_OF
from platform_assets.metrics.metric import Metric
from platform_assets.services.metrics.trust.concerns import LINKS, Concern, Link
from platform_assets.warehouse.session import Session

_MOST_ROWS_READ = 2_000  # With more than this, they are taken to be on any day.


def concerns(metric: Metric, session: Session, source: Source, silver_is_current: bool) -> Iterator[Concern]:
    name = source.table_name
    count = dead_letters.count_open(session, name)
    if not count:
        return
    days = None
    # A user's query may join or move a row to any day, so only GMV's rows can be placed.
    if metric.spec.naming.is_gmv and silver_is_current and count <= _MOST_ROWS_READ and not source.date_format:
        days = _days_of_events(metric, name, dead_letters.open_rows(session, name))
    when = "It is not known on which days they would count." if days is None else "They could change these days."
    yield Concern(
        "bad_rows",
        "provisional",
        "Bad rows are left out",
        f"{name} has {counted(count, 'open bad row')}, which no figure includes. {when}",
        "Have them corrected or discarded.",
        [Link(f"Bad rows of {name}", LINKS.bad_rows(name))],
        days,
    )


def _days_of_events(metric: Metric, feed: str, rows: Sequence[DeadLetter]) -> list[date] | None:
    """The day that each event names, and the day that its purchase is on, since the event may take it away."""
    if any(not error["column_name"] for row in rows for error in row.validation_errors):
        return None  # The cells of a damaged row may have shifted.
    try:
        ids = [int(row.resend_data[ID_OF[feed]] or "") for row in rows]
        named = [row.resend_data["release_date"] for row in rows] if feed == "purchase" else []
        days = {date.fromisoformat(text) for text in named if text}
    except (KeyError, ValueError):
        return None
    placing = {ID_OF[feed], "release_date"}
    if any(error["column_name"] in placing for row in rows for error in row.validation_errors):
        return None
    found = metric.lake.sql.execute(
        f"select distinct release_date from ({metric.silver_rows()}) "
        f"where release_date is not null and {ID_OF[feed]}::varchar in (select unnest(?::varchar[]))",
        [list(map(str, ids))],
    )
    return sorted(days | {day for (day,) in found.fetchall()})
