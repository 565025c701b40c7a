"""Commits several of a feed's files in one transaction, which costs little more than that of one file.

A group takes only independent files: those that load whole, and that neither repeat nor correct another. Any other
file ends the group and has a transaction of its own, so no outcome depends on how the files were grouped.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from platform_assets import telemetry
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.inbox.late_writes import ChangedFile
from platform_assets.ingestion.load import load_log, log_schema, screening
from platform_assets.ingestion.load.commit import intents, transaction
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.namesakes import normalized_name, rejected_names
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.sources.source import Feed, Source
from platform_assets.ingestion.staging import prefetch
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.warehouse.session import Session

# Their log rows are one statement, whose parameters must suit every database.
MAX_FILES = 32
# Other writers wait while bronze is written. On a slow lake, the group ends early.
MAX_WRITE_SECONDS = 1.0


@dataclass(frozen=True)
class Member:
    arrival: Arrival
    load: Load
    staged: Staged


def takes_file(source: Source, arrival: Arrival) -> bool:
    """A table's file is audited against the rows before it, and a remote file's transfers outweigh its commit."""
    if not isinstance(source, Feed) or isinstance(arrival, ChangedFile):
        return False
    return isinstance(arrival.folder, DiskFolder) and arrival.file.size <= prefetch.MAX_SIZE


def takes_rows(source: Source, staged: Staged) -> bool:
    if staged.rejection or staged.rows_invalid or staged.is_export:
        return False
    return not screening.may_have_rename(source, staged.columns)


def commit(stores: Stores, source: Source, members: Sequence[Member]) -> list[Load]:
    """Commits the first of the members, which may be all or none. Call `archive.finish_all` next."""
    with telemetry.span("commit"), stores.warehouse.writing() as session:
        loads = []
        for load_id, member in enumerate(_independent(session, source, members), log_schema.next_id(session)):
            load = screening.screen(session, stores.lake, source, member.staged, replace(member.load, load_id=load_id))
            load = transaction.apply(session, stores.lake, source, member.staged, load, is_independent=True)
            loads.append(transaction.with_kept_path(stores, load, member.arrival))
        if not loads:
            return []
        planned = list(zip(loads, members, strict=False))
        in_flight = [transaction.intent_of(load, member.arrival) for load, member in planned]
        intents.write(stores.state, source.table_name, in_flight)
        written, deadline = [], time.monotonic() + MAX_WRITE_SECONDS
        for load, member in planned:
            stores.lake.create(member.staged.rows, str(load.bronze_path))
            written.append(load)
            if time.monotonic() > deadline:
                break
        load_log.record(session, *written)
    return written


def _independent(session: Session, source: Source, members: Sequence[Member]) -> Iterator[Member]:
    """Yields the members up to the first that may repeat a file, or correct a rejected file or a bad row."""
    if dead_letters.count_open(session, source.table_name):
        return
    digests = [member.load.content_sha256 for member in members]
    tests = ["source = ?", "status = 'loaded'", f"content_sha256 in ({', '.join('?' * len(digests))})"]
    seen = {
        digest for (digest,) in load_log.select_rows(session, ["content_sha256"], tests, [source.table_name, *digests])
    }
    rejected = rejected_names(session, source.table_name)
    for member in members:
        if member.load.content_sha256 in seen or normalized_name(member.load.source_filename) in rejected:
            return
        seen.add(member.load.content_sha256)
        yield member
