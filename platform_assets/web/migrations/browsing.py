"""One page of a run's differences. The files are streamed, so memory does not grow with their size."""

import math
import threading
from dataclasses import dataclass
from typing import Literal

import duckdb
from pydantic import BaseModel, Field

from platform_assets.core.queries import read_parquet
from platform_assets.migration.diff import differences
from platform_assets.migration.reports import lag
from platform_assets.migration.run.record import Run
from platform_assets.migration.run.run_store import RunStore
from platform_assets.storage.parquet import require_format
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.safe_paths import run_file

_READERS = threading.Semaphore(2)
# With one thread, the rows before an offset are dropped as they pass. With more, they are held to be put in order.
_LIMITS: dict[str, str | bool | int | float | list[str]] = {"threads": 1, "memory_limit": "256MB", "temp_directory": ""}


class DifferenceFilter(BaseModel):
    table: str = ""
    kind: Literal["", "missing", "extra", "changed", "duplicate"] = ""
    column: str = ""
    only: Literal["", "lag", "loss"] = ""
    key: str = Field(default="", description="Any part of the key, in any case. Spaces at its ends are ignored.")
    exact: bool = Field(default=False, description="Match the whole key, in the same case.")
    page: int = Field(default=1, ge=1, le=10**12)
    per_page: int = Field(default=50, ge=1, le=1000)


@dataclass(frozen=True)
class DifferencePage:
    total: int
    page: int
    pages: int
    differences: list[dict[str, str | None]]
    not_compared: list[str]


def _condition(wanted: DifferenceFilter) -> tuple[str, list[str]]:
    tests: dict[str, list[str]] = {"kind = ?": [wanted.kind], '"column" = ?': [wanted.column]}
    if wanted.exact:
        tests["key in (?, ?)"] = [wanted.key.strip(), wanted.key]  # A key may itself end in a space.
    else:
        tests["contains(lower(key), lower(?))"] = [wanted.key.strip()]
    used = {test: values for test, values in tests.items() if all(values)}
    if wanted.only:
        used[f"{lag.COLUMN} is {'not null' if wanted.only == 'lag' else 'null'}"] = []
    return " and ".join(used) or "true", [value for values in used.values() for value in values]


def page_of(run: Run | None, run_store: RunStore, wanted: DifferenceFilter) -> DifferencePage:
    if not run:
        raise Refusal(409, "This project holds no differences for that run. Wait for it to end, or start a new one.")
    where, values = _condition(wanted)
    fields = (*differences.SHOWN, lag.COLUMN) if lag.is_told_apart(run) else differences.SHOWN
    shown = ", ".join(f'"{name}"' for name in fields)
    first, total = (wanted.page - 1) * wanted.per_page, 0
    rows: list[dict[str, str | None]] = []
    with _READERS, duckdb.connect(config=_LIMITS) as database:
        for table in run.plan.tables:
            name = run.tables[table].file if table in run.tables else None
            if wanted.table not in ("", table) or not name:
                continue
            path = run_file(run_store, run.run_id, name)
            if not path:
                raise Refusal(404, f"The file of {table}'s differences is gone. Restore it, or start a new run.")
            require_format(path, differences.FORMAT)
            columns = "*" if lag.is_marked(path) else f"*, null as {lag.COLUMN}"
            matching = f"from (select {columns} from {read_parquet([path])}) where {where}"
            ((count,),) = database.execute(f"select count(*) {matching}", values).fetchall()
            room, skipped = wanted.per_page - len(rows), max(0, first - total)
            if room and skipped < count:
                found = database.execute(f"select {shown} {matching} limit {room} offset {skipped}", values).fetchall()
                rows += [{"table": table, **dict(zip(fields, row, strict=True))} for row in found]
            total += count
    pages = max(1, math.ceil(total / wanted.per_page))
    return DifferencePage(total, wanted.page, pages, rows, run.unreconciled)
