"""Compares a staged file with its source's earlier loads, for a renamed column or a stale correction."""

import re
from dataclasses import replace

import polars as pl

from platform_assets.core.wording import quoted
from platform_assets.ingestion.dlq import conflicts, stale_rows
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.commit import duplicates
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.readers.layout.header import Matcher
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import fields
from platform_assets.ingestion.staging.file_columns import FileColumns
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Session


def screen(session: Session, lake: LakeFiles, source: Source, staged: Staged, load: Load, force: bool = False) -> Load:
    """May reject `staged`, or take rows out of it. Returns the load with its file's columns."""
    if staged.rejection:
        return load
    if staged.is_export:
        conflicts.leave_out(session, source, staged, load)
        stale_rows.leave_out(session, lake, source, staged, load.source_filename)
        return load
    if staged.rows_read == staged.deletes:  # A delete needs few columns, so such a file says nothing of the others.
        return load
    if not force:
        staged.rejection = _possible_rename(session, lake, source, staged.columns, load.source_filename)
    return replace(load, file_columns=staged.columns.to_json())


def may_have_rename(source: Source, columns: FileColumns) -> bool:
    """Whether the file both lacks a field and has an unknown column. Only then is it compared with earlier loads."""
    return bool(columns.unknown) and any(field.name not in columns.fields for field in fields(source))


def _possible_rename(session: Session, lake: LakeFiles, source: Source, columns: FileColumns, file: str) -> str | None:
    if not may_have_rename(source, columns):
        return None
    declared = fields(source)
    absent = [field for field in declared if field.name not in columns.fields]
    latest = load_log.latest_with_columns(session, source.table_name)
    if latest and latest.file_columns:
        earlier = FileColumns.from_json(latest.file_columns)
    else:
        loads = load_log.loads(session, source=source.table_name, status="loaded")
        deliveries = [load for load in loads if load.rows_read and not exported_from(load.source_filename)]
        if not deliveries or duplicates.has_lost_bronze(lake, deliveries[-1]):
            return None
        latest = deliveries[-1]
        earlier = _unrecorded_columns(lake, latest, columns.unknown)
    # The model may have gained or renamed a field since.
    matcher = Matcher(declared)
    had = {*earlier.fields, *map(matcher.field, [*earlier.fields, *earlier.unknown])}
    gone = [field.headers[0] for field in absent if field.name in had]
    seen = set(map(_comparable, earlier.unknown))
    new = [name for name in columns.unknown if _comparable(name) not in seen]
    return messages.possible_rename(file, latest.load_id, gone, new) if gone and new else None


def _unrecorded_columns(lake: LakeFiles, load: Load, candidates: list[str]) -> FileColumns:
    """An earlier release logged no columns. Its bronze file and its notes show most of them."""
    lake.ensure_local([str(load.bronze_path)])
    filled = scan(lake.root / str(load.bronze_path)).select(pl.all().is_not_null().any()).collect(engine="streaming")
    notes = dict(re.findall(r"(?m)(were left out|in updated rows too): (.*)\.$", load.message or ""))
    left_out, defaulted = notes.get("were left out", ""), notes.get("in updated rows too", "").split(", ")
    return FileColumns(
        [column.name for column in filled if column.item() and column.name not in defaulted],
        # A long list was cut short, so any name may have been in it.
        [name for name in candidates if quoted(name, 40) in left_out or left_out.endswith(" more")],
    )


def _comparable(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name
