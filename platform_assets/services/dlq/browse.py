"""A page of a source's bad rows, open or discarded."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from platform_assets.ingestion.dlq import discards, selection
from platform_assets.ingestion.dlq.dead_letters import DeadLetter, format_id
from platform_assets.ingestion.dlq.exports import DAMAGE
from platform_assets.ingestion.dlq.selection import BadValue, Selection
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.readers.layout.header import Matcher
from platform_assets.ingestion.rejections.unresolved import unresolved_rejections
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import fields, supplied_fields
from platform_assets.services.dlq.export import Obstacles
from platform_assets.warehouse.session import Session

PAGE_ROWS = 50
COMMON_VALUES, COMMON_CAUSES = 6, 30


@dataclass(frozen=True)
class BadCell:
    field: str
    value: str | None
    causes: list[str]


@dataclass(frozen=True)
class OpenRow:
    id: str
    load_id: int
    file: str
    line: int
    cells: list[BadCell]
    causes: list[str]  # Those that belong to no one cell.
    damaged: str | None  # The row as it arrived, if its cells may have shifted.
    obstacle: str | None  # Why it cannot be corrected here.


@dataclass(frozen=True)
class LoadWithBadRows:
    load_id: int
    file: str
    open_rows: int
    is_rejected: bool  # Its good rows did not load either, and nothing has resolved that.


@dataclass(frozen=True)
class OpenRows:
    source: str
    is_database: bool
    fields: list[str]
    open_rows: int
    discarded_rows: int
    matching_rows: int
    page: int
    has_more: bool
    rows: list[OpenRow]
    loads: list[LoadWithBadRows]
    columns: list[str]  # The columns and causes of this page and of the common values, to filter by.
    causes: list[str]
    common_values: list[BadValue]
    has_other_values: bool


@dataclass(frozen=True)
class Discard:
    id: str
    load_id: int
    file: str
    line: int
    record: dict[str, str | None]
    causes: str
    discarded_at: datetime
    discarded_by: str
    reason: str


@dataclass(frozen=True)
class Discards:
    source: str
    discarded_rows: int
    page: int
    has_more: bool
    rows: list[Discard]


def open_page(session: Session, source: Source, chosen: Selection, page: int) -> OpenRows:
    """A page past the end gives the last one, since rows leave as they are corrected."""
    name = source.table_name
    by_load, matching = selection.count_by_load(session, name), selection.count(session, chosen)
    page = max(1, min(page, -(-matching // PAGE_ROWS)))
    rows = list(islice(selection.rows(session, chosen, (page - 1) * PAGE_ROWS, PAGE_ROWS), PAGE_ROWS))
    values, has_other_values = selection.common_values(session, chosen, COMMON_VALUES) if rows else ([], False)
    errors = [(each.column, each.cause) for each in values]
    errors += [(error["column_name"], error["error_msg"]) for row in rows for error in row.validation_errors]
    log = load_log.summaries(session, [name])
    rejected = {load.load_id for load in unresolved_rejections(log)}
    obstacles, matcher = Obstacles(session, source, rows), Matcher(fields(source))
    names = [field.name for field in (supplied_fields if isinstance(source, DatabaseSource) else fields)(source)]
    return OpenRows(
        source=name,
        is_database=isinstance(source, DatabaseSource),
        fields=names,
        open_rows=sum(by_load.values()),
        discarded_rows=discards.count(session, name),
        matching_rows=matching,
        page=page,
        has_more=page * PAGE_ROWS < matching,
        rows=[_in_grid(row, names, matcher, obstacles.of(row)) for row in rows],
        loads=[
            LoadWithBadRows(load.load_id, load.source_filename, by_load[name, load.load_id], load.load_id in rejected)
            for load in log
            if (name, load.load_id) in by_load
        ],
        columns=list(dict.fromkeys(column for column, _ in errors if column)),
        causes=list(dict.fromkeys(cause for _, cause in errors))[:COMMON_CAUSES],
        common_values=values,
        has_other_values=has_other_values,
    )


def _in_grid(row: DeadLetter, names: list[str], matcher: Matcher, obstacle: str | None) -> OpenRow:
    cells = {name: BadCell(name, row.resend_data.get(name), []) for name in names}
    others = []
    for error in row.validation_errors:
        column, cause = error["column_name"], error["error_msg"]
        field = matcher.field(column) if column else None
        if error["error_type"] == "unchecked":  # Its stored cause speaks of the workbook's column.
            others.append("This row was damaged, so its cells may have shifted. Check each one, and tick the box.")
        elif field in cells:
            cells[field].causes.append(cause)
        else:
            others.append(f"{column}: {cause}" if column else cause)
    place = (format_id(row.dlq_id), row.load_id, row.source_filename, row.file_row_number)
    return OpenRow(*place, list(cells.values()), others, row.resend_data.get(DAMAGE), obstacle)


def discarded_page(session: Session, source: str, page: int) -> Discards:
    total = discards.count(session, source)
    rows = [
        Discard(
            format_id(each.row.dlq_id),
            each.row.load_id,
            each.row.source_filename,
            each.row.file_row_number,
            each.row.file_record_data,
            each.row.causes,
            each.discarded_at,
            each.discarded_by,
            each.reason,
        )
        for each in discards.discarded_rows(session, source, (page - 1) * PAGE_ROWS, PAGE_ROWS)
    ]
    return Discards(source, total, page, page * PAGE_ROWS < total, rows)
