"""Filters, counts and pages the DLQ's rows in SQL, so that a long queue is never held in memory."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from platform_assets.ingestion.dlq.dead_letters import OPEN, ROW_COLUMNS, DeadLetter, DlqId
from platform_assets.ingestion.load import log_schema
from platform_assets.warehouse.session import Session

ORDER = "load_id, file_row_number"
BATCH_ROWS = 10_000
_MAX_GROUPS = 2_000
# Every warehouse has `replace`, which needs no escaping, while their JSON functions and `like` all differ.
_HAS_TEXT = "replace(validation_errors, ?, '') <> validation_errors"


@dataclass(frozen=True)
class Selection:
    """The rows that meet all of these conditions."""

    source: str | None = None
    load_id: int | None = None
    column: str | None = None  # It has an error. The name is that in the row's file.
    value: str | None = None  # The bad value in that column. "" also stands for NULL.
    cause: str | None = None
    ids: tuple[DlqId, ...] = ()

    def where(self) -> tuple[str, list[object]]:
        equal = {"source": self.source, "load_id": self.load_id}
        tests = [f"{name} = ?" for name, value in equal.items() if value is not None]
        values: list[object] = [value for value in equal.values() if value is not None]
        for alternatives in self._error_texts():
            tests.append(f"({' or '.join([_HAS_TEXT] * len(alternatives))})")
            values += alternatives
        if self.ids:
            lines: dict[int, list[str]] = {}
            for load_id, line in self.ids:
                lines.setdefault(load_id, []).append(f"{line:d}")
            each = (f"load_id = {load:d} and file_row_number in ({', '.join(own)})" for load, own in lines.items())
            tests.append(f"({' or '.join(each)})")
        return " and ".join(tests) or "1 = 1", values

    def _error_texts(self) -> Iterator[list[str]]:
        """Pieces of the stored JSON. No cell can imitate one, since its quotes are escaped."""
        if self.column is not None and self.value is not None:
            cells = [self.value] if self.value else ["", None]
            yield [_members(column_name=self.column, column_value=cell) for cell in cells]
        elif self.column is not None:
            yield [_members(column_name=self.column)]
        if self.cause is not None:
            yield [_members(error_msg=self.cause)]


def _members(**members: str | None) -> str:
    return json.dumps(members, ensure_ascii=False)[1:-1]


def count(session: Session, selection: Selection) -> int:
    where, values = selection.where()
    return session.count(f"{OPEN.name} where {where}", values) if session.columns(OPEN.name) else 0


def count_by_load(session: Session, source: str | None) -> dict[tuple[str, int], int]:
    """Counts the open rows by source and load."""
    if not session.columns(OPEN.name):
        return {}
    where, values = Selection(source).where()
    query = f"select source, load_id, count(*) from {OPEN.name} where {where} group by source, load_id order by load_id"
    return {(name, load_id): size for name, load_id, size in session.execute(query, values)}


def rows(session: Session, selection: Selection, skip: int = 0, batch_rows: int = BATCH_ROWS) -> Iterator[DeadLetter]:
    """Yields the open rows, oldest first, and fetches them a batch at a time."""
    if not session.columns(OPEN.name):
        return
    log_schema.refuse_newer(session)
    where, values = selection.where()
    last = [(0, 0)]
    if skip:
        numbered = f"select {ORDER}, row_number() over (order by {ORDER}) as place from {OPEN.name} where {where}"
        last = session.execute(f"select {ORDER} from ({numbered}) numbered where place = {skip:d}", values)
    while last:
        load_id, line = last[0]
        after = f"(load_id > {load_id} or (load_id = {load_id} and file_row_number > {line}))"
        query = f"select {ROW_COLUMNS} from {OPEN.name} where {where} and {after} order by {ORDER}"
        batch = session.execute(f"{query} {session.limit(batch_rows)}", values)
        yield from map(DeadLetter.from_row, batch)
        last = [DeadLetter.from_row(batch[-1]).dlq_id] if len(batch) == batch_rows else []


def latest_of_repeated_keys(session: Session, source: str, keys: Collection[str] = ()) -> dict[str, DlqId]:
    """Returns the latest open row of each key that has several. Given `keys`, it looks at those alone."""
    where = f"source = ? and grain_key {'in (' + ', '.join('?' * len(keys)) + ')' if keys else 'is not null'}"
    seen, latest = set(), {}
    query = f"select grain_key, {ORDER} from {OPEN.name} where {where} order by {ORDER}"
    for key, load_id, line in session.execute(query, [source, *keys]):
        if key in seen:
            latest[key] = (load_id, line)
        seen.add(key)
    return latest


@dataclass(frozen=True)
class BadValue:
    column: str
    value: str  # "" for a blank cell.
    cause: str
    rows: int


def common_values(session: Session, selection: Selection, most: int) -> tuple[list[BadValue], bool]:
    """Returns the most common bad values, each with its exact count, and whether there are others."""
    where, values = selection.where()
    groups = session.execute(
        f"select validation_errors, count(*) from {OPEN.name} where {where} group by validation_errors "
        f"order by count(*) desc, min(load_id), min(file_row_number) {session.limit(_MAX_GROUPS)}",
        values,
    )
    counts: Counter[tuple[str, str]] = Counter()
    causes = {}
    for errors, size in groups:
        cells = {(each["column_name"], each["column_value"] or ""): each["error_msg"] for each in json.loads(errors)}
        for cell, cause in cells.items():
            if cell[0] and selection.column in (None, cell[0]) and selection.value in (None, cell[1]):
                counts[cell] += size
                causes[cell] = cause
    top = counts.most_common(most)
    is_cut = len(groups) == _MAX_GROUPS
    if is_cut and top:  # The groups that were not fetched may have these values too.
        tests = [Selection(column=column, value=value).where() for (column, value), _ in top]
        sums = ", ".join(f"sum(case when {test} then 1 else 0 end)" for test, _ in tests)
        texts = [text for _, own in tests for text in own]
        (exact,) = session.execute(f"select {sums} from {OPEN.name} where {where}", [*texts, *values])
        top = Counter({cell: int(size) for (cell, _), size in zip(top, exact, strict=True)}).most_common()
    return [BadValue(*cell, causes[cell], size) for cell, size in top], is_cut or len(counts) > most
