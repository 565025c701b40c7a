"""The warehouse transaction of one file, which writes its table, its DLQ rows and its row in the load log."""

from dataclasses import replace

from platform_assets import telemetry
from platform_assets.core.wording import counted
from platform_assets.ingestion.dlq import dead_letters, resolution
from platform_assets.ingestion.inbox import archiving
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.inbox.late_writes import ChangedFile
from platform_assets.ingestion.load import load_log, log_schema, screening
from platform_assets.ingestion.load.commit import duplicates, intents
from platform_assets.ingestion.load.commit.intents import Intent
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import row_rules_of
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.load.table import writing
from platform_assets.ingestion.rejections import corrections, leftovers
from platform_assets.ingestion.rejections.evidence import FileEvidence
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Session


def prepare(stores: Stores) -> None:
    """Creates or upgrades the load log and the DLQ's tables."""
    with stores.warehouse.writing() as session:
        for each in (log_schema.LOG, dead_letters.OPEN, dead_letters.RESOLVED):
            session.create(each)
        log_schema.upgrade(session)


@telemetry.traced("commit")
def commit(
    stores: Stores,
    source: Source,
    arrival: Arrival,
    load: Load,
    staged: Staged | None,
    force: bool,
    note: str | None = None,
) -> Load:
    """`staged` is None for a file that is already known to be a duplicate. Call `archive.finish` next."""
    with stores.warehouse.writing() as session:
        load = replace(load, load_id=log_schema.next_id(session))
        original = duplicates.original_of(session, source, load.content_sha256)
        if original and duplicates.is_skipped(load, original, force):
            load = duplicates.as_duplicate(stores.lake, load, original, staged)
        else:
            assert staged
            load = screening.screen(session, stores.lake, source, staged, load, force)
            load = apply(session, stores.lake, source, staged, load)
        if note:
            load = replace(load, message=f"{load.message or ''}\n{note}".strip())
        load = with_kept_path(stores, load, arrival)
        intents.write(stores.state, source.table_name, [intent_of(load, arrival)])
        if staged and load.bronze_path:
            stores.lake.create(staged.rows, load.bronze_path)
        load_log.record(session, load)
    return load


def with_kept_path(stores: Stores, load: Load, arrival: Arrival) -> Load:
    return load if arrival.leave_in_place else replace(load, kept_path=archiving.likely_location(stores.folders, load))


def intent_of(load: Load, arrival: Arrival) -> Intent:
    replaces = arrival.watched.location if isinstance(arrival, ChangedFile) else None
    return Intent(load.load_id, load.bronze_path, arrival.location, arrival.version, load.content_sha256, replaces)


def apply(
    session: Session, lake: LakeFiles, source: Source, staged: Staged, load: Load, is_independent: bool = False
) -> Load:
    """`is_independent` saves the queries for what the file corrects, if the caller knows that there is nothing."""
    load = replace(load, rows_read=staged.rows_read, rows_invalid=staged.rows_invalid, read_seconds=staged.seconds)
    if staged.rejection:
        load = replace(load, status="rejected", message=staged.rejection)
    else:
        load = writing.write(session, lake, source, staged, load)
    evidence, correction_notes = (
        (FileEvidence(), []) if is_independent else corrections.examine(session, source, staged, load)
    )
    evidence = replace(evidence, origins=[list(origin) for origin in sorted(staged.origins)])
    load = replace(load, finished_at=load_log.now(), evidence=evidence.to_json())

    lines = [load.message] if load.message else []
    if not is_independent:
        lines += _update_dlq(session, source, staged, load)
    if load.status == "loaded":
        lines += staged.notes
        load = _with_replay_details(source, load)
    lines += correction_notes
    return replace(load, message="\n".join(lines) or None)


def _update_dlq(session: Session, source: Source, staged: Staged, load: Load) -> list[str]:
    """Closes the earlier bad rows that this load resolves, and adds its own. Returns lines for the load's message."""
    is_loaded = load.status == "loaded"
    rows = scan(staged.rows) if is_loaded else None
    bad = scan(staged.bad) if staged.rows_invalid else None
    dlq_ids = staged.dlq_ids if is_loaded and staged.dlq_ids else ()
    resolved = resolution.resolve(session, source, load, rows, bad, staged.scratch, dlq_ids)
    lines = []
    if staged.rows_invalid:
        resolution.add(session, load, staged.bad)
        lines.append(f"{counted(staged.rows_invalid, 'bad row')} went to the DLQ.")
        lines += staged.error_messages
    if is_loaded and resolved:
        lines.append(f"Closed {counted(resolved, 'earlier DLQ row')}.")
    if is_loaded:
        lines += leftovers.hints(session, source, load, resolved)
    return lines


def _with_replay_details(source: Source, load: Load) -> Load:
    """Adds what a replay needs: the load's bronze file, and the rules that it was written under."""
    bronze = f"bronze/{source.table_name}/_load_id={load.load_id}/{load.content_sha256[:16]}.parquet"
    load = replace(load, bronze_path=bronze, grain=", ".join(source.grain))
    write_mode = row_rules_of(source).write_mode()
    if write_mode:
        load = replace(load, write_mode=write_mode, format_version=log_schema.FORMAT)
    return load
