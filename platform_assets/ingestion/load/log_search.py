"""Finds loads in the load log, a page at a time."""

from dataclasses import dataclass
from datetime import date, datetime, time

from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.log_schema import LOG
from platform_assets.warehouse.session import Session


@dataclass(frozen=True)
class LoadFilter:
    source: str = ""
    status: str = ""
    file: str = ""  # Any part of the name, in any letter case.
    by: str = ""  # Any part of the name of who loaded or undid it.
    first_day: date | None = None
    last_day: date | None = None


def search(session: Session, wanted: LoadFilter, rows: int, before: int | None = None) -> tuple[list[Load], int]:
    """Returns the newest matches whose id is below `before`, and the number of all matches."""
    stored = {column.name for column in session.columns(LOG.name)}
    if not stored or (wanted.by and "loaded_by" not in stored):
        return [], 0
    by, file = wanted.by.lower(), wanted.file.lower()
    tests: dict[str, list[object]] = {
        "source = ?": [wanted.source],
        "status = ?": [wanted.status],
        _contains("source_filename"): [file],
        f"({_contains('loaded_by')} or {_contains('undone_by')})": [by, by],
        "finished_at >= ?": [wanted.first_day and datetime.combine(wanted.first_day, time.min)],
        "finished_at <= ?": [wanted.last_day and datetime.combine(wanted.last_day, time.max)],
    }
    given = {test: values for test, values in tests.items() if values[0]}
    matches = f"{LOG.name} where {' and '.join(given) or '1 = 1'}"
    values = [value for each in given.values() for value in each]
    older = f" and load_id < {before}" if before else ""
    ids = session.execute(f"select load_id from {matches}{older} order by load_id desc {session.limit(rows)}", values)
    page = (
        load_log.select_loads(session, [f"load_id in ({', '.join(str(each) for (each,) in ids)})"], []) if ids else []
    )
    return page[::-1], session.count(matches, values)


def _contains(column: str) -> str:
    """`like` would take `_` and `%` for wildcards, and the warehouses share no way to escape them."""
    return f"replace(lower({column}), ?, '') <> lower({column})"
