"""Decides which open DLQ rows a load of appended rows resolves. They have no key, and equal lines are distinct."""

import json
from collections.abc import Collection, Iterable

import polars as pl

from platform_assets.ingestion.dlq.dead_letters import OPEN, DlqId
from platform_assets.ingestion.dlq.exports import ID, parse_id
from platform_assets.ingestion.dlq.grain_keys import KEY, key_text
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.log_schema import LOG
from platform_assets.ingestion.load.namesakes import active_namesakes, normalized_name
from platform_assets.ingestion.rejections.evidence import FileEvidence
from platform_assets.ingestion.sources.hidden_columns import ORIGIN_LINE, ORIGIN_LOAD
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.warehouse.session import Session


def resolved_ids(
    session: Session, source: Source, load: Load, rows: pl.LazyFrame | None, bad: pl.LazyFrame | None
) -> pl.DataFrame:
    """`rows` are the load's good rows, if it loaded."""
    corrected: set[tuple[int, int]] = set()
    replaced_values: set[str] = set()
    replaced_loads: set[int] = set()
    if rows is not None:
        corrected.update(rows.select(ORIGIN_LOAD, ORIGIN_LINE).drop_nulls().collect().iter_rows())
        if bad is not None:
            corrected.update(_corrected_lines(bad.select("resend_data").collect().to_series()))
        if source.replace_by and not corrected:
            replaced_values.update(rows.select(key_text(row_identity(source))).unique().collect()[KEY])
            if bad is not None:
                replaced_values.update(bad.select(KEY).drop_nulls().collect()[KEY])
        if load.replaced:
            namesakes = active_namesakes(session, load.source, load.source_filename)
            replaced_loads = {each.load_id for each in namesakes}
    # Most loads can resolve only the rows of a rejected file, and need not fetch the others.
    test = "1 = 1" if corrected or replaced_values or replaced_loads else "status = 'rejected'"
    found = session.execute(
        f"select d.load_id, file_row_number, {KEY}, resend_data, d.source_filename, status, content_sha256 "
        f"from {OPEN.name} d join {LOG.name} l on l.load_id = d.load_id where d.source = ? and d.load_id < ? and {test}",
        [load.source, load.load_id],
    )
    ids, evidence = [], FileEvidence.from_json(load.evidence)
    for load_id, line, key, resend_data, file, status, content in found:
        origin = next(iter(_corrected_lines([resend_data])), (load_id, line))
        is_corrected = normalized_name(file) == normalized_name(load.source_filename) and evidence.corrects_namesake(
            load_id
        )
        is_sent_again = status == "rejected" and (is_corrected or content == load.content_sha256)
        if is_sent_again or origin in corrected or origin[0] in replaced_loads or key in replaced_values:
            ids.append((load_id, line))
    return pl.DataFrame(ids, dict.fromkeys(OPEN.key, pl.Int64), orient="row")


def failed_corrections(session: Session, source: str, load_ids: Collection[int]) -> dict[int, list[DlqId]]:
    """Returns, for each of these loads, the open rows that are failed attempts to correct its lines."""
    query = f"select load_id, file_row_number, resend_data from {OPEN.name} where source = ? and resend_data like ?"
    found: dict[int, list[DlqId]] = {}
    for load_id, line, resend_data in session.execute(query, [source, f"%{ID}%"]):
        for origin, _ in _corrected_lines([resend_data]):
            if origin in load_ids:
                found.setdefault(origin, []).append((load_id, line))
    return found


def _corrected_lines(resend_data: Iterable[str]) -> list[tuple[int, int]]:
    """Returns the load and line that each of these bad rows was sent to correct, if it came in an export."""
    ids = (parse_id(json.loads(text).get(ID)) for text in resend_data if ID in text)
    return [each for each in ids if each]
