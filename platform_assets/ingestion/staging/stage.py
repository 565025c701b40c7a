"""Reads one file batch by batch, and splits its rows into valid and bad ones."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import polars as pl

from platform_assets.core.wording import counted
from platform_assets.ingestion.cdc.undeclared import refuse_undeclared_changes
from platform_assets.ingestion.dlq import exports
from platform_assets.ingestion.inbox.incoming import LocalFile
from platform_assets.ingestion.readers import reader_for
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.layout.body import Body
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.hidden_columns import DELETED
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Feed, SheetSource, Source
from platform_assets.ingestion.staging import file_checks
from platform_assets.ingestion.staging.pipelining import MIN_PIPELINED_SIZE, read_ahead, write_behind
from platform_assets.ingestion.staging.scratch_files import ScratchWriter
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.ingestion.validation.bad_rows import BadRow
from platform_assets.ingestion.validation.bronze_rows import BronzeValidator

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 3


def stage(source: Source, file: LocalFile, content_sha256: str, scratch: Path, max_messages: int = 5) -> Staged:
    """`max_messages` is about how many errors of bad rows to describe in the load's message."""
    started = time.monotonic()
    staging = _Staging(source, file, scratch, max_messages)
    try:
        file.check_compression()
        staging.read(content_sha256)
    except FileError as error:
        staged = staging.unreadable(error)
    else:
        staged = staging.checked()
    staged.seconds = time.monotonic() - started
    return staged


class _Staging:
    """The state of one file while its batches are read."""

    def __init__(self, source: Source, file: LocalFile, scratch: Path, max_messages: int) -> None:
        self._source, self._file, self._max_messages = source, file, max_messages
        self._logged_at = time.monotonic()
        self._staged = Staged(scratch, dlq_ids=[] if exported_from(file.name) else None)
        self._read_as = exports.source_for(source, file.path)
        self._reader = reader_for(self._read_as, file.path)
        self._validator = BronzeValidator(source, self._reader, corrected=self._staged.is_export)
        self._body = Body(source) if isinstance(source, SheetSource) and not self._staged.is_export else None
        self._last_valid = pl.DataFrame()

    def read(self, content_sha256: str) -> None:
        is_pipelined = self._file.path.stat().st_size > MIN_PIPELINED_SIZE
        with ExitStack() as stack:
            writer = ScratchWriter(stack, self._source, self._staged, self._validator, self._file.name, content_sha256)
            if is_pipelined:
                writer.write_valid = stack.enter_context(write_behind(writer.write_valid))
            rows = self._body.rows(self._reader.batches()) if self._body else self._reader.batches()
            batches = stack.enter_context(closing(read_ahead(rows) if is_pipelined else rows))
            for batch in batches:
                refuse_undeclared_changes(self._source, batch)
                self._add(self._prepared(batch), writer)
                self._log_progress()
        event_notes = self._validator.finish()
        self._staged.notes = self._reader.notes + event_notes
        if self._body:
            self._staged.notes += self._body.notes
            if self._staged.rows_invalid:
                self._staged.error_messages += self._body.hints
        self._staged.is_read_whole = True

    def checked(self) -> Staged:
        staged = self._staged
        staged.rejection = file_checks.rejection_of(
            self._source, staged, self._last_valid, self._file.name, self._reader.unit
        )
        return staged

    def unreadable(self, error: FileError) -> Staged:
        """Drops the bad rows found so far. A file that could not be read to its end puts nothing in the DLQ."""
        rejection = error.describe(self._file.name, self._reader.unit)
        if isinstance(self._source, Feed):
            rejection = messages.with_feed_advice(rejection, self._source.table_name)
        return Staged(self._staged.scratch, self._staged.rows_read, rejection=rejection)

    def _prepared(self, batch: Batch) -> Batch:
        """Unescapes the cells of a DLQ export."""
        if self._staged.is_export or exports.is_export(batch):
            batch, dlq_ids = exports.restored(batch, escaped=self._read_as.format == "csv")
            self._staged.dlq_ids = (self._staged.dlq_ids or []) + dlq_ids
        return batch

    def _add(self, batch: Batch, writer: ScratchWriter) -> None:
        valid, bad = self._validator.split(batch)
        writer.write_valid(valid)
        self._last_valid = valid
        if DELETED in valid.columns:
            self._staged.deletes += int(valid[DELETED].sum())
        if bad:
            self._add_bad(batch, bad, writer)
        self._staged.origins |= batch.origins
        self._staged.columns.add(batch)
        if self._staged.is_export:
            self._staged.dlq_id_by_line |= exports.ids_by_line(batch)
        self._staged.rows_read += len(batch.lines)

    def _add_bad(self, batch: Batch, bad: Sequence[BadRow], writer: ScratchWriter) -> None:
        for row in bad:
            if row.line in batch.suspect:
                raise batch.suspect[row.line]
        staged = self._staged
        identified = [row for row in bad if row.key is not None and not row.damaged]
        writer.write_bad(bad, identified)
        staged.rows_invalid += len(bad)
        staged.rows_unidentified += len(bad) - len(identified)
        room = max(0, self._max_messages - len(staged.error_messages))
        for row in bad[:room]:
            place = f"{self._reader.unit} {row.line}"
            staged.error_messages += [error.describe(self._file.name, place) for error in row.errors[:3]]

    def _log_progress(self) -> None:
        if time.monotonic() - self._logged_at > PROGRESS_SECONDS:
            self._logged_at = time.monotonic()
            rows = counted(self._staged.rows_read, "row")
            log.info("%s: %s read, %s bad.", self._file.name, rows, self._staged.rows_invalid)
