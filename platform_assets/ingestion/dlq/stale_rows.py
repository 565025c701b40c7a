"""Leaves out the rows of a DLQ export that a later load has overtaken.

A correction is as old as the file that its bad row came in. Appended rows have no key, so their mode decides this itself.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from platform_assets.ingestion.dlq import dead_letters, exports, left_out
from platform_assets.ingestion.dlq.dead_letters import DlqId
from platform_assets.ingestion.dlq.grain_keys import KEY, key_text
from platform_assets.ingestion.dlq.reopening import identities
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Session

_BAD_LINE = "file_row_number"


def leave_out(session: Session, lake: LakeFiles, source: Source, staged: Staged, file: str) -> None:
    """Takes the stale rows out of `staged`, its counts included, and adds a note that lists them."""
    if not source.grain or not staged.dlq_id_by_line or not session.columns(dead_letters.OPEN.name):
        return
    good = dict(scan(staged.rows).select(LINE, key_text(row_identity(source))).collect().iter_rows())
    bad = {}
    if staged.rows_invalid:
        bad = dict(scan(staged.bad).select(_BAD_LINE, KEY).drop_nulls().collect().iter_rows())
    keys = good | bad
    stale = _overtaken(session, lake, source, keys, staged.dlq_id_by_line, file)
    if not stale:
        return
    staged.dlq_ids = [*(staged.dlq_ids or []), *_also_stale(session, source, staged, {n: keys[n] for n in stale})]
    take_out(staged, stale, file)
    staged.notes.append(left_out.stale_note(stale))


def take_out(staged: Staged, lines: Collection[int], file: str) -> None:
    """Removes these lines from a staged file's rows, counts and messages."""
    _remove(staged.rows, LINE, lines)
    if staged.rows_invalid:
        staged.rows_invalid -= _remove(staged.bad, _BAD_LINE, lines)
    staged.rows_read -= len(lines)
    place = re.compile(rf"{re.escape(file)}, \w+ (\d+)")
    staged.error_messages = [
        text for text in staged.error_messages if not (found := place.match(text)) or int(found[1]) not in lines
    ]


def _also_stale(session: Session, source: Source, staged: Staged, stale_keys: dict[int, str]) -> list[DlqId]:
    """An export has only the latest bad row of each key, so the earlier ones close with it."""
    latest = {key: staged.dlq_id_by_line[line] for line, key in stale_keys.items()}
    query = f"select {KEY}, load_id, file_row_number from {dead_letters.OPEN.name} where source = ?"
    rows = session.execute(query, [source.table_name])
    return [(load_id, line) for key, load_id, line in rows if (load_id, line) < latest.get(key, (0, 0))]


def _overtaken(
    session: Session, lake: LakeFiles, source: Source, keys: dict[int, str], ids: dict[int, DlqId], file: str
) -> dict[int, int]:
    """Returns the load that overtook each stale line. `keys` and `ids` are by line."""
    history = _History(session, source.table_name)
    origins = {line: history.origin(ids[line]) for line in keys if line in ids}
    if not origins:
        return {}
    oldest = min(origins.values())[0]
    later = load_log.select_loads(
        session, ["source = ?", "status = 'loaded'", "load_id >= ?"], [source.table_name, oldest]
    )
    lake.ensure_local(str(load.bronze_path) for load in later)
    wanted = pl.Series(list(keys.values())).implode()
    stale = {}
    for load in later:
        rows = identities(lake.root, source, load).select(key_text(row_identity(source)), LINE)
        last_line = dict(rows.filter(pl.col(KEY).is_in(wanted)).sort(LINE).collect(engine="streaming").iter_rows())
        spared = set(dead_letters.keys_of_load(session, load)) if load.replaced else set()
        for line, (origin_load, origin_line) in origins.items():
            key = keys[line]
            if load.load_id <= origin_load:
                # Of two events that rank the same, the later line wins.
                is_stale = bool(source.changes) and load.load_id == origin_load and last_line.get(key, 0) > origin_line
            elif key not in last_line:
                is_stale = load.replaced and key not in spared  # The replacement deleted the row.
            elif exported_from(load.source_filename):  # An export may be amended and sent again.
                is_stale = history.origin_load_of(load, key) > origin_load or _is_later(load.source_filename, file)
            else:
                is_stale = True
            if is_stale:
                stale[line] = load.load_id
    return stale


class _History:
    """What the DLQ, with its resolved rows, knows of a source's earlier exports."""

    def __init__(self, session: Session, source: str) -> None:
        self._corrected: dict[DlqId, DlqId] = {}
        test = "source = ? and file_record_data like ?"
        columns = "load_id, file_row_number, file_record_data"
        for load_id, line, record in dead_letters.open_or_resolved(session, columns, test, [source, f"%{exports.ID}%"]):
            earlier = exports.parse_id(json.loads(record).get(exports.ID))
            if earlier and earlier[0] < load_id:
                self._corrected[load_id, line] = earlier
        self._session = session
        self._resolved: dict[int, dict[str | None, int]] = {}

    def origin(self, dlq_id: DlqId) -> DlqId:
        """A row that failed again in an export has a new id. Returns its first."""
        while dlq_id in self._corrected:
            dlq_id = self._corrected[dlq_id]
        return dlq_id

    def origin_load_of(self, export: Load, key: str) -> int:
        """Returns the latest load whose bad row this export's row may have corrected."""
        if export.load_id not in self._resolved:
            latest: dict[str | None, int] = defaultdict(int)
            query = f"select {KEY}, load_id, file_row_number from {dead_letters.RESOLVED.name} where resolved_by = ?"
            for resolved_key, load_id, line in self._session.execute(query, [export.load_id]):
                latest[resolved_key] = max(latest[resolved_key], self.origin((load_id, line))[0])
            self._resolved[export.load_id] = latest
        by_key = self._resolved[export.load_id]
        return by_key.get(key) or by_key.get(None, 0)


def _is_later(export: str, other: str) -> bool:
    """An export's name has the time at which it was made."""
    made, other_made = (re.search(r"\d{8}-\d{6}", name) for name in (export, other))
    return bool(made and other_made and made[0] > other_made[0])


def _remove(path: Path, column: str, lines: Collection[int]) -> int:
    with path.open("rb") as file:
        rows = pq.read_table(file)
    kept = rows.filter(pc.invert(pc.is_in(rows[column], pa.array(list(lines), pa.int64()))))
    pq.write_table(kept, path)
    return len(rows) - len(kept)
