"""Shows what loading a file would do. Nothing is written but scratch files outside the project."""

import tempfile
from dataclasses import replace
from pathlib import Path

from platform_assets.core.wording import counted
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.load import load_log, log_schema, screening
from platform_assets.ingestion.load.commit import duplicates
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.table import writing
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.stage import stage
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.session import Warehouse

MAX_ERROR_MESSAGES = 20


def try_file(warehouse: Warehouse, lake: LakeFiles, source: Source, arrival: Arrival, by: str | None = None) -> Load:
    with tempfile.TemporaryDirectory() as scratch:
        file = arrival.fetch(Path(scratch))
        digest = file.sha256()
        staged = stage(source, file, digest, Path(scratch), max_messages=MAX_ERROR_MESSAGES)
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
                load = replace(load, status="rejected", message=staged.rejection)
            else:
                pending = replace(load, load_id=load_id)
                load = replace(writing.write(session, lake, source, staged, pending, dry_run=True), load_id=0)
    if original:
        repeats = f"{arrival.name} repeats load {original.load_id}, so only `ingest --force` would have it {load.status} as shown."
        load = replace(load, status="duplicate", message=f"{repeats}\n{load.message or ''}".strip())
    lines = [load.message] if load.message else []
    if staged.rows_invalid:
        lines.append(f"{counted(staged.rows_invalid, 'bad row')} would go to the DLQ.")
    lines += staged.error_messages + staged.notes
    return replace(load, message="\n".join(lines) or None)
