"""Points out what a correction under a new name leaves unresolved, since its sender believes the matter closed."""

from platform_assets.ingestion.dlq.dead_letters import OPEN, RESOLVED
from platform_assets.ingestion.dlq.grain_keys import KEY
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.namesakes import normalized_name
from platform_assets.ingestion.rejections import messages, unresolved
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.session import Session


def hints(session: Session, source: Source, load: Load, closed_rows: int) -> list[str]:
    """Returns lines for the message of a file that loaded, once it has closed the DLQ rows that it can."""
    if isinstance(source, DatabaseSource) or exported_from(load.source_filename):
        return []
    return _keyless_rows(session, load) + (_rejected_files(session, load) if closed_rows else [])


def _has_other_name(file: str, load: Load) -> bool:
    return normalized_name(file) != normalized_name(load.source_filename)


def _keyless_rows(session: Session, load: Load) -> list[str]:
    """Nothing shows whether a file corrects such a row, so each file that loads while one is open gets the hint."""
    query = (
        f"select load_id, min(source_filename), count(*) from {OPEN.name} "
        f"where source = ? and {KEY} is null group by load_id order by load_id desc"
    )
    found = [row for row in session.execute(query, [load.source]) if _has_other_name(row[1], load)]
    if not found:
        return []
    files = [f"{file} (load {load_id})" for load_id, file, _ in found]
    return [messages.keyless_rows_stay_open(sum(rows for *_, rows in found), files)]


def _rejected_files(session: Session, load: Load) -> list[str]:
    query = f"select distinct load_id from {RESOLVED.name} where source = ? and resolved_by = ?"
    corrected = {load_id for (load_id,) in session.execute(query, [load.source, load.load_id])}
    return [
        messages.rejected_under_other_name(each.load_id, each.source_filename)
        for each in unresolved.rejections_of(session, load.source)
        if each.load_id in corrected
        and _has_other_name(each.source_filename, load)
        and each.content_sha256 != load.content_sha256
    ]
