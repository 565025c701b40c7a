"""One pull of one source, from reading its origin to checking the copy."""

import hashlib
import uuid
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from platform_assets import telemetry
from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.commit import archive, recovery, transaction
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of, row_rules_of
from platform_assets.ingestion.load.outcome import source_lock
from platform_assets.ingestion.load.pull import bookmark
from platform_assets.ingestion.load.pull.changed_rows import changed_rows, erased_field
from platform_assets.ingestion.load.pull.copy_check import check_copy
from platform_assets.ingestion.load.pull.outcome import CopyCheck, Pulled
from platform_assets.ingestion.load.replay.planner import TableReplay
from platform_assets.ingestion.load.replay.row_rules import MERGE
from platform_assets.ingestion.load.stores import Stores
from platform_assets.ingestion.load.table import evolution
from platform_assets.ingestion.readers.database.reader import EXTRACT
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.rejections.unresolved import unresolved_rejections
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source_columns import table
from platform_assets.ingestion.staging.stage import stage
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.locks import distributed_lock
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Session


@dataclass(frozen=True)
class Extract:
    cursor: str | None  # The highest in the same snapshot, if the origin can filter by it.
    absent: Sequence[str]  # The model's fields that the origin has no column for.


class Origin(Protocol):
    @property
    def label(self) -> str:
        """Which database this is, with nothing secret."""

    def extract(self, path: Path, since: str | None) -> Extract:
        """Writes the rows of one snapshot: all of them, or those whose cursor is at least `since`."""


@dataclass(frozen=True)
class Puller:
    stores: Stores
    source: DatabaseSource
    origin: Origin
    run_id: str | None = None

    def pull(self, full: bool = False) -> Pulled:
        stores, source, name = self.stores, self.source, self.source.table_name
        with distributed_lock(stores.project, source_lock(name), stores.warehouse.release) as scratch:
            transaction.prepare(stores)
            recovery.recover(stores, name, scratch)
            stores.lake.refresh(f"bronze/{name}/")
            log = self._log()
            start = None
            if source.cursor and not full:
                start = bookmark.read(stores.state, source, bookmark.fingerprint(source, self.origin.label, log))
            load = self._new_load()
            extract, read = self._read(load, scratch / "first", start.cursor if start else None)
            if start and read.rejection:  # The share of bad rows that is allowed is one of all rows.
                start = None
                extract, read = self._read(load, scratch / "second", None)
            message = self._describe(read, start, extract)
            staged = self._difference(load, extract, read, log)
            committed = self._commit(load, replace(staged, notes=[message, *staged.notes]), read) if staged else None
            if source.cursor:
                is_rejected = committed is not None and committed.status == "rejected"
                compared_at = start.compared_at if start else str(load.started_at)
                self._set_bookmark(None if is_rejected else extract.cursor, compared_at)
            rows = read.rows
            if committed and committed.bronze_path and not rows.exists():  # A first pull's rows have moved to bronze.
                stores.lake.ensure_local([committed.bronze_path])
                rows = stores.lake.root / committed.bronze_path
            return Pulled(name, message, committed, None if start else self._check(read, rows))

    def check(self) -> CopyCheck:
        """Compares the table with the origin as it is now, and loads nothing."""
        with distributed_lock(self.stores.project, source_lock(self.source.table_name)) as scratch:
            _, read = self._read(self._new_load(), scratch / "first", None)
            return self._check(read, read.rows)

    def _log(self) -> list[Load]:
        with self.stores.warehouse.writing() as session:
            return load_log.loads(session, [self.source.table_name])

    def _new_load(self) -> Load:
        # No pull repeats another: rows that change and change back must load each time.
        digest = hashlib.sha256(uuid.uuid4().bytes).hexdigest()
        load = Load(self.source.table_name, self.source.load_name, "loaded", content_sha256=digest)
        return replace(load, run_id=self.run_id, started_at=load_log.now())

    def _read(self, load: Load, folder: Path, since: str | None) -> tuple[Extract, Staged]:
        self.stores.warehouse.release()
        folder.mkdir()
        with telemetry.span("read and validate") as span:
            extract = self.origin.extract(folder / EXTRACT, since)
            # Few rows past a cursor are no sign of an empty origin.
            source = self.source if since is None else self.source.model_copy(update={"allow_empty": True})
            read = stage(
                source, incoming.LocalFile(load.source_filename, folder / EXTRACT), load.content_sha256, folder
            )
            span.describe(read)
        pa.default_memory_pool().release_unused()  # Before DuckDB takes its share.
        notes = [note for note in read.notes if note != messages.NO_ROWS]  # The pull's own message has the count.
        return extract, replace(read, notes=notes, is_snapshot=since is None)

    def _describe(self, read: Staged, start: bookmark.Bookmark | None, extract: Extract) -> str:
        rows, cursor = counted(read.rows_read, "row"), self.source.cursor
        if start:
            return (
                f"A cursor pull read {rows} with {cursor} from {start.cursor}. It cannot see a delete or a late commit; "
                f"the last full comparison was at {start.compared_at[:19]} UTC, and `pull --full` makes another."
            )
        if cursor and extract.cursor is None:
            return f"A full comparison read {rows}. The origin gave no value of {cursor} to start the next pull from."
        return f"A full comparison read {rows}."

    def _difference(self, load: Load, extract: Extract, read: Staged, log: Sequence[Load]) -> Staged | None:
        """Returns what to load, or None if a load would change nothing."""
        source, rules = self.source, row_rules_of(self.source)
        active = [each for each in log if each.status == "loaded"]
        if read.rejection or not active:
            return read
        for each in active:
            if each.source_filename != source.load_name and rules.as_of(each).mode != MERGE:
                raise ConfigError(
                    f"Load {each.load_id} has rows from a file that a pull cannot follow. "
                    "Give the source a new table_name."
                )
        pending = replace(load, load_id=log[-1].load_id + 1, bronze_path=str(read.rows.absolute()))
        with self.stores.warehouse.writing() as session:
            is_table_current = evolution.changes(session, table(source), rules, active[-1]) == []
            replay = TableReplay(mode_of(source).select, rules, load.source, session, self.stores.lake, read.scratch)
            with closing(replay):
                erased = erased_field(replay, extract.absent, active, pending)
                if erased:
                    rejection = (
                        f"{load.source_filename}: the origin has no column for {erased} any more, so its stored values "
                        "would be erased. If it was renamed, give the field an alias. Otherwise remove the field."
                    )
                    return replace(read, rejection=rejection)
                changed = changed_rows(replay, source, read, active, pending)
            if changed.rows_read > changed.rows_invalid or not is_table_current or unresolved_rejections(log):
                return changed
            is_emptied = read.rows_read > read.rows_invalid and not session.count(session.name_of(table(source)))
            return changed if is_emptied or _changes_dlq(session, load.source, read) else None

    def _commit(self, load: Load, staged: Staged, read: Staged) -> Load:
        (arrival,) = incoming.named([read.scratch / EXTRACT])
        load = transaction.commit(self.stores, self.source, arrival, load, staged, force=False)
        return archive.finish(self.stores, load, arrival, staged.scratch)

    def _set_bookmark(self, cursor: str | None, compared_at: str) -> None:
        fingerprint = bookmark.fingerprint(self.source, self.origin.label, self._log())
        found = None if cursor is None else bookmark.Bookmark(cursor, compared_at, fingerprint)
        bookmark.write(self.stores.state, self.source, found)

    def _check(self, snapshot: Staged, rows: Path) -> CopyCheck:
        self.stores.warehouse.release()
        with telemetry.span("check the copy"), self.stores.warehouse.reading(stages=True) as session:
            return check_copy(session, self.source, snapshot, rows)


def _changes_dlq(session: Session, source: str, read: Staged) -> bool:
    """Whether the origin has a bad row that the DLQ lacks or, as far as this pull shows, has lost one."""
    query = f"select record_hash from {dead_letters.OPEN.name} where source = ?"
    known = {record_hash for (record_hash,) in session.execute(query, [source])}
    found = set(scan(read.bad).select("record_hash").collect().to_series()) if read.rows_invalid else set()
    return found != known if read.is_snapshot else not found <= known
