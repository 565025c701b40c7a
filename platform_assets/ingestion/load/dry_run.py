"""Shows what loading a file would do. Nothing is written but scratch files outside the project."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import polars as pl

from platform_assets.core.wording import counted
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.load import load_log, log_schema, screening
from platform_assets.ingestion.load.commit import duplicates
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.load.previews import BadRowSample, Cause, FilePreview
from platform_assets.ingestion.load.table import writing
from platform_assets.ingestion.load.table.samples import SAMPLE_ROWS, Cells, Samples, cell_of, cells_of
from platform_assets.ingestion.sources.hidden_columns import DELETED
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import model_table
from platform_assets.ingestion.staging.stage import stage
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Warehouse

MAX_ERROR_MESSAGES = 20


def try_file(warehouse: Warehouse, lake: LakeFiles, source: Source, arrival: Arrival, by: str | None = None) -> Load:
    with tempfile.TemporaryDirectory() as scratch:
        load, staged, original = _try(warehouse, lake, source, arrival, Path(scratch), by=by)
    if original:
        repeats = f"{arrival.name} repeats load {original.load_id}, so only `ingest --force` would have it {load.status} as shown."
        load = replace(load, status="duplicate", message=f"{repeats}\n{load.message or ''}".strip())
    lines = [load.message] if load.message else []
    if staged.rows_invalid:
        lines.append(f"{counted(staged.rows_invalid, 'bad row')} would go to the DLQ.")
    lines += staged.error_messages + staged.notes
    return replace(load, message="\n".join(lines) or None)


def preview_file(warehouse: Warehouse, lake: LakeFiles, source: Source, arrival: Arrival) -> FilePreview:
    """`try_file`, with a sample of the rows behind each count."""
    samples = Samples()
    with tempfile.TemporaryDirectory() as scratch:
        load, staged, original = _try(warehouse, lake, source, arrival, Path(scratch), samples)
        if original:
            message = f"It has the same content as {original.source_filename} (load {original.load_id})."
            return FilePreview(
                arrival.name, source.table_name, "duplicate", [message], load.content_sha256, original.load_id
            )
        if staged.is_export:  # Which of its rows count depends on who sends it, which a preview cannot know.
            message = f"It holds corrected bad rows. Upload it on the bad rows' page of {source.table_name}."
            return FilePreview(arrival.name, source.table_name, "unmatched", [message])
        messages = load.message.splitlines() if load.message else []
        if load.status == "loaded":
            messages += staged.notes
            if not mode_of(source).has_table:
                samples = _events(source, staged)
        return FilePreview(
            arrival.name,
            source.table_name,
            load.status,
            messages,
            load.content_sha256,
            rows_read=load.rows_read,
            rows_invalid=load.rows_invalid,
            inserted=load.inserted,
            updated=load.updated,
            deleted=load.deleted,
            samples=samples,
            bad_rows=_bad_rows(staged) if staged.rows_invalid else [],
        )


def _try(
    warehouse: Warehouse,
    lake: LakeFiles,
    source: Source,
    arrival: Arrival,
    scratch: Path,
    samples: Samples | None = None,
    by: str | None = None,
) -> tuple[Load, Staged, Load | None]:
    """Returns the load as if it were forced, its rows, and the load that it repeats."""
    file = arrival.fetch(scratch)
    digest = file.sha256()
    staged = stage(source, file, digest, scratch, max_messages=MAX_ERROR_MESSAGES)
    load = Load(
        source.table_name, arrival.name, "loaded", content_sha256=digest, started_at=load_log.now(), loaded_by=by
    )
    with warehouse.reading(stages=True) as session:
        has_log = bool(session.columns(log_schema.LOG.name))
        load_id = log_schema.next_id(session) if has_log else 1
        original = duplicates.original_of(session, source, digest) if has_log else None
        load = screening.screen(session, lake, source, staged, load)
        load = replace(load, rows_read=staged.rows_read, rows_invalid=staged.rows_invalid)
        if staged.rejection:
            return replace(load, status="rejected", message=staged.rejection), staged, original
        load = writing.write(session, lake, source, staged, replace(load, load_id=load_id), True, samples)
    return replace(load, load_id=0), staged, original


def _events(source: Source, staged: Staged) -> Samples:
    if staged.rows_read == staged.rows_invalid:
        return Samples()
    names, events = model_table(source).names, scan(staged.rows)

    def first(rows: pl.LazyFrame) -> list[Cells]:
        return [cells_of(row) for row in rows.select(names).head(SAMPLE_ROWS).collect().rows()]

    return Samples(names, added=first(events), deleted=first(events.filter(DELETED)) if staged.deletes else [])


def _bad_rows(staged: Staged) -> list[BadRowSample]:
    def causes(errors: str) -> list[Cause]:
        return [
            Cause(each["column_name"], cell_of(each["column_value"]), each["error_msg"]) for each in json.loads(errors)
        ]

    rows = scan(staged.bad).select("file_row_number", "validation_errors").head(SAMPLE_ROWS).collect().rows()
    return [BadRowSample(line, causes(errors)) for line, errors in rows]
