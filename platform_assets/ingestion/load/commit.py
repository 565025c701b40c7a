"""Makes one file's outcome permanent.

The warehouse's commit decides. Bronze is written just before it and the file is moved just after it, so a
note in the state store says what is under way, and `recover` finishes or takes back what a crash cut short.
"""

from dataclasses import replace
from pathlib import Path

from platform_assets import telemetry
from platform_assets.core.errors import CouldNotRun, Dropped, is_transient
from platform_assets.core.wording import counted
from platform_assets.ingestion.dlq import dead_letters, resolution
from platform_assets.ingestion.inbox import archiving
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of, row_rules_of
from platform_assets.ingestion.load.outcome import IN_FLIGHT
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.load.table import writing
from platform_assets.ingestion.rejections import corrections
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.stage import Staged
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Session


def prepare(stores: Stores) -> None:
    with stores.warehouse.writing() as session:
        for each in (load_log.LOG, dead_letters.OPEN, dead_letters.RESOLVED):
            session.create(each)
        load_log.upgrade(session)


def original_of(session: Session, source: Source, content_sha256: str) -> Load | None:
    """The active load that this content would repeat."""
    return mode_of(source).original_of(session, source, content_sha256)


@telemetry.traced("commit")
def commit(stores: Stores, source: Source, arrival: Arrival, load: Load, staged: Staged | None, force: bool) -> Load:
    """`staged` is None for a file that is already known to be a duplicate. `finish` comes next."""
    with stores.warehouse.writing() as session:
        load = replace(load, load_id=load_log.next_id(session))
        original = original_of(session, source, load.content_sha256)
        # A step that starts again on another worker must not force a file in twice.
        if original and (not force or (original.run_id, original.source_filename) == (load.run_id, arrival.name)):
            message = (
                f"{arrival.name} has the same content as {original.source_filename} (load {original.load_id}), "
                "so nothing was loaded. To load it again, use `ingest --force`."
            )
            if staged and _put_back(stores.lake, original, staged):
                message = (
                    f"Load {original.load_id} had lost its bronze file, which {arrival.name} has put back. "
                    "Its rows are as the source reads them today."
                )
            load = replace(load, status="duplicate", message=message, finished_at=load_log.now())
        else:
            assert staged
            load = _apply(session, stores.lake, source, staged, load)
        if not arrival.leave_in_place:
            load = replace(load, kept_path=archiving.likely_place(stores.folders, load))
        note = {"load_id": load.load_id, "bronze": load.bronze_path, "file": arrival.location, "stamp": arrival.version}
        stores.state.write(IN_FLIGHT, source.table_name, note | {"sha256": load.content_sha256})
        if staged and load.bronze_path:
            stores.lake.put(staged.rows, load.bronze_path)
        load_log.record(session, load)
    return load


def has_lost_bronze(lake: LakeFiles, load: Load) -> bool:
    return load.bronze_path not in lake.names(str(load.bronze_path).rpartition("/")[0])


def _put_back(lake: LakeFiles, original: Load, staged: Staged) -> bool:
    """Only if the file still gives the rows that it gave then, as far as their counts show."""
    is_same = not staged.rejection and (staged.rows_read, staged.rows_invalid) == (
        original.rows_read,
        original.rows_invalid,
    )
    if is_due := is_same and has_lost_bronze(lake, original):
        lake.put(staged.rows, str(original.bronze_path))
    return is_due


def _apply(session: Session, lake: LakeFiles, source: Source, staged: Staged, load: Load) -> Load:
    load = replace(load, rows_read=staged.rows_read, rows_invalid=staged.rows_invalid, read_seconds=staged.seconds)
    if staged.rejection:
        load = replace(load, status="rejected", message=staged.rejection)
    else:
        load = writing.write(session, lake, source, staged, load)
    loaded = load.status == "loaded"
    evidence, about_rejections = corrections.examine(session, source, staged, load)
    evidence = replace(evidence, origins=[list(origin) for origin in sorted(staged.origins)])
    load = replace(load, finished_at=load_log.now(), evidence=evidence.to_json())
    rows, bad = scan(staged.rows) if loaded else None, scan(staged.bad) if staged.rows_invalid else None
    answers = staged.answers if loaded and staged.answers else ()
    resolved = resolution.resolve(session, source, load, rows, bad, staged.scratch, answers)
    said = [load.message] if load.message else []
    if staged.rows_invalid:
        resolution.add(session, load, staged.bad)
        said += [f"{counted(staged.rows_invalid, 'bad row')} went to the DLQ; see `dlq list`.", *staged.error_messages]
    if loaded:
        said += [f"Closed {counted(resolved, 'earlier DLQ row')}."] * bool(resolved) + staged.notes
        bronze = f"bronze/{source.table_name}/_load_id={load.load_id}/{load.content_sha256[:16]}.parquet"
        load = replace(load, bronze_path=bronze, grain=", ".join(source.grain))
        if write_mode := row_rules_of(source).write_mode():
            load = replace(load, write_mode=write_mode, format_version=load_log.FORMAT)
    return replace(load, message="\n".join([*said, *about_rejections]) or None)


def finish(stores: Stores, load: Load, location: str, stamp: str, scratch: Path, again: bool = False) -> Load:
    """Takes a file whose outcome is committed out of the inbox."""

    def record(place: str | None) -> None:
        nonlocal load
        if place != load.kept_path:
            lost = f"{load.source_filename} was replaced or removed before it could be moved, so no copy is kept."
            said = load.message if place else f"{load.message or ''}\n{lost}".strip()
            with stores.warehouse.writing() as session:
                load_log.moved(session, load := replace(load, kept_path=place, message=said))

    if load.kept_path:
        try:
            with telemetry.span("move"):
                archiving.keep(stores.folders, load, (location, stamp), scratch, record, again)
        except (CouldNotRun, OSError) as error:
            said = f"Load {load.load_id} is committed, and the next run moves {load.source_filename}. {error}"
            raise (Dropped if is_transient(error) else CouldNotRun)(said) from None
    stores.state.write(IN_FLIGHT, load.source, None)
    return load


def interrupted(stores: Stores) -> list[str]:
    return list(stores.state.read(IN_FLIGHT))


def recover(stores: Stores, source: str, scratch: Path) -> Load | None:
    """Returns the interrupted load if it had been committed. The caller holds the source's turn."""
    if not (note := stores.state.read(IN_FLIGHT).get(source)):
        return None
    with stores.warehouse.writing() as session:
        committed = load_log.loads(session, source=source, load_id=note["load_id"], content_sha256=note["sha256"])
    if committed:
        return finish(stores, committed[0], note["file"], note["stamp"], scratch, again=True)
    if note["bronze"]:
        stores.lake.remove(note["bronze"])
    stores.state.write(IN_FLIGHT, source, None)
    return None
