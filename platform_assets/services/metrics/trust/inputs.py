"""Concerns about what goes into a metric: files that are rejected, overdue or waiting, and rows that are left out."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, timedelta

from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.inbox import freshness
from platform_assets.ingestion.inbox.late_writes import ChangedFile
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.sources.source import Source
from platform_assets.metrics.loads import LoadLog, SourceLoad
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.services.files.wording import for_console
from platform_assets.services.ingest import find_files
from platform_assets.services.metrics.sources import with_rows_outside_bronze
from platform_assets.services.metrics.trust.concerns import LINKS, MOST_LINKS, Concern, Link
from platform_assets.warehouse.session import Session

HELD = "Nothing more is published until then."


def links_to(loads: Sequence[SourceLoad]) -> list[Link]:
    links = [Link(f"{load.file} (load {load.load_id})", LINKS.load(load.load_id)) for load in loads[:MOST_LINKS]]
    if len(loads) > MOST_LINKS:
        links.append(Link(f"and {len(loads) - MOST_LINKS:,} more", LINKS.loads()))
    return links


def of_holds(spec: MetricSpec, log: LoadLog) -> Iterator[Concern]:
    """One for each kind of reason in `holds.of_sources`."""
    missing = [name for name in spec.sources if name not in {load.source for load in log.active}]
    if missing:
        why, links = f"No file of {listed(missing)} is loaded.", [Link(name, LINKS.source(name)) for name in missing]
        yield Concern("never_loaded", "provisional", "A source is empty", why, f"Have a file sent. {HELD}", links)
    if log.rejected:
        why = f"The rows of {counted(len(log.rejected), 'rejected file')} are in no figure, and may be for any day."
        advice = f"Have each sent again with its errors corrected, or dismissed if it is not needed. {HELD}"
        yield Concern("rejected_file", "provisional", "A file was rejected", why, advice, links_to(log.rejected))
    if log.changed:
        why = next(
            (for_console(load.advice) for load in log.changed if load.advice), "Rows may be missing or cut short."
        )
        title, advice = "A file may have changed after it loaded", f"It has to load again, whole. {HELD}"
        yield Concern("changed_file", "provisional", title, why, advice, links_to(log.changed))


def of_deadline(session: Session, source: Source, published: Collection[date], now: datetime) -> Iterator[Concern]:
    if not freshness.is_expected(source):
        return
    name = source.table_name
    loads = load_log.since_last_delivery(session, name)
    missing = freshness.overdue(source, loads, now)
    if not missing:
        return
    # The last file is taken to reach as far as the day before it came.
    last = min((load.started_at for load in loads if load.status == "loaded" and load.started_at), default=None)
    days = sorted(day for day in published if day >= last.date() - timedelta(days=1)) if last else None
    why, links = for_console(missing), [Link(name, LINKS.source(name))]
    yield Concern("overdue", "provisional", "A file is overdue", why, "Ask its sender for it.", links, days)


def of_uncounted(metric: Metric, sources: Sequence[Source]) -> Iterator[Concern]:
    project, spec = metric.lake.project, metric.spec
    waiting = find_files(project, sources).files
    files = [each.name for name in spec.sources for each in waiting.get(name, []) if not isinstance(each, ChangedFile)]
    if files:
        why, advice = f"Still in the inbox: {listed(files)}.", "Look again once they have loaded."
        yield Concern("waiting_files", "provisional", "Files wait to load", why, advice, [Link("Files", LINKS.files())])
    older = [] if spec.naming.is_gmv else with_rows_outside_bronze(project, spec.sources)
    if older:
        why = f"{listed(older)} had rows before the first load, and no figure includes those."
        yield Concern("older_rows", "provisional", "Older rows are left out", why, "Have them sent as a file.")
