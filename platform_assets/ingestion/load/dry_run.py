"""What loading a file would do. Nothing is written but scratch files outside the project."""

import tempfile
from dataclasses import replace
from pathlib import Path

from platform_assets.core.wording import counted
from platform_assets.ingestion.inbox.incoming import Arrival
from platform_assets.ingestion.load import commit, load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.table import writing
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.stage import stage
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.session import Warehouse

TOLD_PROBLEMS = 20


def try_file(warehouse: Warehouse, lake: LakeFiles, source: Source, arrival: Arrival) -> Load:
    with tempfile.TemporaryDirectory() as scratch:
        digest = (file := arrival.fetch(Path(scratch))).sha256()
        staged = stage(source, file, digest, Path(scratch), told=TOLD_PROBLEMS)
        load = Load(source.table_name, arrival.name, "loaded", content_sha256=digest, started_at=load_log.now())
        load = replace(load, rows_read=staged.rows_read, rows_invalid=staged.rows_invalid)
        with warehouse.reading(stages=True) as session:
            has_log = bool(session.columns(load_log.LOG.name))
            load_id = load_log.next_id(session) if has_log else 1
            original = commit.original_of(session, source, digest) if has_log else None
            if staged.rejection:
                load = replace(load, status="rejected", message=staged.rejection)
            else:
                pending = replace(load, load_id=load_id)
                load = replace(writing.write(session, lake, source, staged, pending, trial=True), load_id=0)
    if original:
        again = f"{arrival.name} repeats load {original.load_id}, so only `ingest --force` would have it {load.status} as shown."
        load = replace(load, status="duplicate", message=f"{again}\n{load.message or ''}".strip())
    bad = [f"{counted(staged.rows_invalid, 'bad row')} would go to the DLQ."] * bool(staged.rows_invalid)
    return replace(
        load, message="\n".join(filter(None, [load.message, *bad, *staged.error_messages, *staged.notes])) or None
    )
