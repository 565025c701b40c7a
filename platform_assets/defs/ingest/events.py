"""A source's materializations, observations and check results after some loads.

Only a load that changed data is a materialization. A check reads the stored state, and not what the run did.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.wording import counted
from platform_assets.defs.ingest import specs
from platform_assets.defs.ingest.dlq_events import dlq_events
from platform_assets.defs.steps import cut_table
from platform_assets.ingestion.inbox import freshness
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.load.table import location
from platform_assets.ingestion.rejections import messages, unresolved
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.session import Session

Event = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation


def events_of(session: Session, source: Source, loads: Sequence[Load], console: ConsoleLinks) -> Iterator[Event]:
    name = source.table_name
    loaded = [load for load in loads if load.status == "loaded"]
    undone = [load for load in loads if load.status == "undone"]
    if loaded or undone:
        shared = _about(name, loads, console)
        rows = {"rows_loaded": sum(load.rows_read - load.rows_invalid for load in loaded)} if loaded else {}
        yield dg.AssetMaterialization(specs.bronze_key(name), metadata=rows | shared)
        if mode_of(source).has_table:
            # An undone load's counts are those of the load. Its `undo` entry says what the undo did.
            changes = ("inserted", "updated", "deleted") if loaded else ()
            counts = {what: sum(getattr(load, what) for load in loaded) for what in changes}
            counts["dagster/row_count"] = location.row_count(session, source)
            yield dg.AssetMaterialization(specs.table_key(name), metadata=counts | shared)
    elif loads:
        metadata = {"nothing_loaded": tally(loads), **_about(name, loads, console)}
        yield dg.AssetObservation(specs.bronze_key(name), metadata=metadata)

    yield _accepted(session, source, console)
    if freshness.is_expected(source):
        yield on_time(session, source)
    if undone and isinstance(source, DatabaseSource):
        result = f"Load {undone[-1].load_id} was undone, and nothing has compared the table since. Run `pull --full`."
        yield equals_origin(name, passed=False, result=result, severity=dg.AssetCheckSeverity.WARN)
    yield from dlq_events(session, name, loads, console)


def _accepted(session: Session, source: Source, console: ConsoleLinks) -> dg.AssetCheckEvaluation:
    name = source.table_name
    rejected = unresolved.rejections_of(session, name)
    metadata: dict[str, Any] = {}
    if rejected:
        link = console.loads(name, "rejected")
        advice = "Send each file again, corrected, under the same name. If it is not wanted, dismiss it in the console."
        metadata = {
            **loads_table("rejected", rejected, link),
            "what_to_do": messages.PULL_AGAIN if isinstance(source, DatabaseSource) else advice,
            "console": dg.MetadataValue.url(link),
        }
    return dg.AssetCheckEvaluation(
        asset_key=specs.bronze_key(name),
        check_name=specs.ACCEPTED,
        passed=not rejected,
        description=f"{counted(len(rejected), 'rejected file')} to resolve."
        if rejected
        else "No file stands rejected.",
        metadata=metadata,
    )


def on_time(session: Session, source: Source) -> dg.AssetCheckEvaluation:
    missing = freshness.overdue(source, load_log.since_last_delivery(session, source.table_name), load_log.now())
    return dg.AssetCheckEvaluation(
        asset_key=specs.bronze_key(source.table_name),
        check_name=specs.ON_TIME,
        passed=not missing,
        description="An expected file is missing." if missing else "No file is overdue.",
        metadata={"missing": missing} if missing else {},
    )


def equals_origin(
    source: str,
    passed: bool,
    result: str,
    severity: dg.AssetCheckSeverity = dg.AssetCheckSeverity.ERROR,
    description: str | None = None,
) -> dg.AssetCheckEvaluation:
    return dg.AssetCheckEvaluation(
        asset_key=specs.table_key(source),
        check_name=specs.EQUALS_ORIGIN,
        passed=passed,
        severity=severity,
        description=description,
        metadata={"result": dg.MetadataValue.text(result)},
    )


def _about(source: str, loads: Sequence[Load], console: ConsoleLinks) -> dict[str, Any]:
    link = console.load(loads[0].load_id) if len(loads) == 1 else console.loads(source)
    metadata: dict[str, Any] = {"console": dg.MetadataValue.url(link)}
    last = loads[-1]
    if last.status in ("undone", "dismissed"):
        metadata |= {"undo": describe(last), "undone_by": last.undone_by}
    else:
        metadata |= loads_table("loads", loads, console.loads(source))
        metadata["loaded_by"] = last.loaded_by  # One run has one name.
    return {name: value for name, value in metadata.items() if value is not None}


def describe(load: Load) -> str:
    """One line. The first line of a load's message has its cause, or what its undo did."""
    cause = (load.message or "").partition("\n")[0]
    return f"Load {load.load_id}, {load.source_filename}. {cause}".strip()


def tally(loads: Sequence[Load]) -> str:
    statuses = Counter(load.status for load in loads)
    return ", ".join(f"{number:,} {status}" for status, number in statuses.items())


def loads_table(name: str, loads: Sequence[Load], link: str) -> dict[str, dg.MetadataValue]:
    """Newest first, in two columns: with more, the UI leaves the message no room."""
    rows = []
    for load in reversed(loads):
        facts = f"{load.status}: {counted(load.rows_read, 'row')}, {load.rows_invalid:,} bad"
        if load.loaded_by:
            facts += f", sent by {load.loaded_by}"
        rows.append({"load": f"{load.load_id}, {load.source_filename}", "outcome": f"{facts}. {load.message or ''}"})
    return cut_table(name, rows, link)
