"""Compares a staged file with its source's earlier loads, for a renamed column or a stale correction."""

from dataclasses import replace

from platform_assets.ingestion.dlq import stale_rows
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.readers.layout.header import Matcher
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import fields
from platform_assets.ingestion.staging.file_columns import FileColumns
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.session import Session


def screen(session: Session, lake: LakeFiles, source: Source, staged: Staged, load: Load, force: bool = False) -> Load:
    """May reject `staged`, or take rows out of it. Returns the load with its file's columns."""
    if staged.rejection:
        return load
    if staged.is_export:
        stale_rows.leave_out(session, lake, source, staged, load.source_filename)
        return load
    if staged.rows_read == staged.deletes:  # A delete needs few columns, so such a file says nothing of the others.
        return load
    if not force:
        staged.rejection = _possible_rename(session, source, staged.columns, load.source_filename)
    return replace(load, file_columns=staged.columns.to_json())


def _possible_rename(session: Session, source: Source, columns: FileColumns, file: str) -> str | None:
    declared = fields(source)
    absent = [field for field in declared if field.name not in columns.fields]
    if not absent or not columns.unknown:
        return None
    latest = load_log.latest_with_columns(session, source.table_name)
    if latest is None or latest.file_columns is None:
        return None
    earlier = FileColumns.from_json(latest.file_columns)
    # The model may have gained or renamed a field since.
    matcher = Matcher(declared)
    had = {*earlier.fields, *map(matcher.field, [*earlier.fields, *earlier.unknown])}
    gone = [field.headers[0] for field in absent if field.name in had]
    seen = set(map(_comparable, earlier.unknown))
    new = [name for name in columns.unknown if _comparable(name) not in seen]
    return messages.possible_rename(file, latest.load_id, gone, new) if gone and new else None


def _comparable(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name
