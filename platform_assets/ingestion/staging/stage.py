"""Reads and validates one file into Parquet files of valid rows and bad rows, and touches no warehouse."""

import logging
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.wording import counted
from platform_assets.ingestion.cdc.origins import Origin
from platform_assets.ingestion.cdc.undeclared import refuse_undeclared_changes
from platform_assets.ingestion.dlq import exports
from platform_assets.ingestion.dlq.records import BAD_SCHEMA, dlq_rows, keys_of
from platform_assets.ingestion.inbox.incoming import Readable
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.readers import reader_for
from platform_assets.ingestion.readers.layout.totals import without_totals
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.hidden_columns import DELETED
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Feed, SheetSource, Source
from platform_assets.ingestion.staging.grain_check import repeated_grain
from platform_assets.ingestion.staging.pipelining import read_ahead, write_behind
from platform_assets.ingestion.validation.bronze_rows import BronzeValidator
from platform_assets.storage.parquet import BRONZE_FORMAT, PLAIN_BRONZE_FORMAT, versioned

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 3


@dataclass
class Staged:
    scratch: Path
    rows_read: int = 0
    rows_invalid: int = 0
    deletes: int = 0  # Valid events that are deletes.
    rows_unidentified: int = 0  # Bad rows whose grain is not known for sure.
    error_messages: list[str] = field(default_factory=list)  # The first few, worded.
    notes: list[str] = field(default_factory=list)
    answers: list[tuple[int, int]] | None = None  # For a DLQ export: the load and line of each row in it.
    origins: set[Origin] = field(default_factory=set)  # Of Debezium's events.
    is_read_whole: bool = False
    rejection: str | None = None
    seconds: float = 0

    @property
    def rows(self) -> Path:
        return self.scratch / "rows.parquet"

    @property
    def bad(self) -> Path:
        return self.scratch / "bad.parquet"

    @property
    def bad_keys(self) -> Path:
        """The grain and line of the bad rows whose grain is known for sure."""
        return self.scratch / "bad_keys.parquet"


def stage(source: Source, file: Readable, content_sha256: str, scratch: Path, told: int = 5) -> Staged:
    """`told` is how many problems to word for the message."""
    started, staged = time.monotonic(), Staged(scratch, answers=[] if exported_from(file.name) else None)
    read_as = exports.source_for(source, file.path)
    reader = reader_for(read_as, file.path)
    validator = BronzeValidator(source, reader, corrected=staged.answers is not None)
    reported, totals, valid = started, 0, pl.DataFrame()
    version = BRONZE_FORMAT if validator.hidden else PLAIN_BRONZE_FORMAT
    bronze = versioned(_arrow(validator.schema), version, file=file.name, sha256=content_sha256)
    # Ranges of ids and dates let a reader skip row groups. Those of text are slow to find and little use.
    ranged = [name for name, dtype in validator.schema.items() if dtype != pl.String or name in validator.hidden]
    try:
        file.check_compression()
        with ExitStack() as stack:
            rows = stack.enter_context(
                pq.ParquetWriter(staged.rows, bronze, use_dictionary=False, write_statistics=ranged)
            )
            # Most files have no bad row, so these two are written from their first use.
            bad_rows = cache(lambda: stack.enter_context(pq.ParquetWriter(staged.bad, _arrow(BAD_SCHEMA))))
            bad_keys = cache(
                lambda: stack.enter_context(pq.ParquetWriter(staged.bad_keys, _arrow(keys_of(source, []).schema)))
            )
            if mode_of(source).is_whole_table:
                bad_keys()
            write = stack.enter_context(write_behind(lambda good: rows.write_table(good.to_arrow().cast(bronze))))
            for batch in stack.enter_context(closing(read_ahead(reader.batches()))):
                refuse_undeclared_changes(source, batch)
                if staged.answers is not None or exports.is_export(batch):
                    batch, answers = exports.restored(batch, escaped=read_as.format == "csv")
                    staged.answers = (staged.answers or []) + answers
                elif isinstance(source, SheetSource):
                    batch, left_out = without_totals(batch, source.totals_row)
                    totals += left_out
                valid, bad = validator.split(batch)
                write(valid)
                if DELETED in valid.columns:
                    staged.deletes += int(valid[DELETED].sum())
                if bad:
                    if fault := next((batch.suspect[row.line] for row in bad if row.line in batch.suspect), None):
                        raise fault
                    known = [row for row in bad if row.key is not None and not row.damaged]
                    bad_rows().write_table(dlq_rows(source, bad).to_arrow())
                    bad_keys().write_table(keys_of(source, known).to_arrow())
                    staged.rows_unidentified += len(bad) - len(known)
                staged.origins |= batch.origins
                staged.rows_read += len(batch.lines)
                staged.rows_invalid += len(bad)
                for row in bad[: max(0, told - len(staged.error_messages))]:
                    staged.error_messages += [
                        p.describe(file.name, f"{reader.unit} {row.line}") for p in row.problems[:3]
                    ]
                if time.monotonic() - reported > PROGRESS_SECONDS:
                    reported = time.monotonic()
                    log.info("%s: %s read, %s bad.", file.name, counted(staged.rows_read, "row"), staged.rows_invalid)
        event_notes = validator.finish()
    except FileError as fault:
        # Rows from a file that could not be read to its end are no basis for DLQ entries.
        staged = Staged(scratch, staged.rows_read, rejection=fault.describe(file.name, reader.unit))
        if isinstance(source, Feed):
            staged.rejection = f"{staged.rejection} {_feed_advice(source)}"
    else:
        staged.is_read_whole = True
        staged.notes = reader.notes + event_notes + [f"Left out {counted(totals, 'totals row')}."] * bool(totals)
        staged.rejection = _too_many_bad(source, file.name, staged)
        if not staged.rejection and mode_of(source).has_unique_grain and not _plainly_unique(source, staged, valid):
            files = [staged.rows, *[staged.bad_keys] * bool(staged.rows_invalid)]
            staged.rejection = repeated_grain(source.grain, files, file.name, reader.unit)
    staged.seconds = time.monotonic() - started
    return staged


def _plainly_unique(source: Source, staged: Staged, last: pl.DataFrame) -> bool:
    """Whether the last batch's valid rows are the whole file, and repeat no grain."""
    return len(last) == staged.rows_read and (last.is_empty() or not last[source.grain].is_duplicated().any())


def _arrow(schema: pl.Schema) -> pa.Schema:
    return _arrow_of(tuple(schema.items()))


@cache
def _arrow_of(columns: tuple[tuple[str, pl.DataType], ...]) -> pa.Schema:
    return pl.Schema(columns).to_frame().to_arrow().schema


def _feed_advice(source: Source) -> str:
    return (
        f"This was read as the GMV feed {source.table_name}. Its options, such as format and columns, "
        f"go in platform.yaml, under gmv.feeds.{source.table_name}."
    )


def _too_many_bad(source: Source, file: str, staged: Staged) -> str | None:
    allowed = Fraction(str(source.validation_error_threshold))
    # Every row of an export was bad, so any that is corrected is a gain. The others go back to the DLQ.
    if staged.rows_invalid <= allowed * staged.rows_read or staged.answers is not None:
        return None
    return (
        f"{file} has {counted(staged.rows_invalid, 'bad row')} in {staged.rows_read:,}, and "
        f"validation_error_threshold allows {float(allowed * 100):g}%. Correct the file and send it again, "
        "or raise that to load its good rows now."
    )
