"""Keeps one person's correction from overwriting another's, and says who got there first.

`leave_out` runs in the load's transaction, under the source's lock, so of two corrections that race only one loads.
"""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from platform_assets.core.wording import listed
from platform_assets.ingestion.dlq import exports, left_out, stale_rows
from platform_assets.ingestion.dlq.dead_letters import DISCARDED, NO_LOAD, OPEN, RESOLVED, DlqId, format_id
from platform_assets.ingestion.dlq.selection import ORDER, Selection
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.sources.matching import FROM_GRID, exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.warehouse.session import Session


@dataclass(frozen=True)
class _Version:
    """A bad row as one load had it. Each export in which it fails again adds a version."""

    dlq_id: DlqId
    resolved_by: int | None
    cells: dict[str, str]


class _Closers:
    """Describes what closed the rows of one source."""

    def __init__(self, session: Session, source: str) -> None:
        self.loads = {load.load_id: load for load in load_log.loads(session, [source])}
        self.discards: dict[DlqId, str] = {}
        if session.columns(DISCARDED.name):
            own = f"select 1 from {RESOLVED.name} r where r.source = ? and {session.same_key(DISCARDED, 'r', 'd')}"
            query = f"select {ORDER}, discarded_by from {DISCARDED.name} d where exists ({own}) order by discarded_at"
            self.discards = {(load_id, line): by for load_id, line, by in session.execute(query, [source])}

    def describe(self, dlq_id: DlqId, resolved_by: int) -> str:
        if resolved_by == NO_LOAD:
            return f"discarded by {self.discards.get(dlq_id, 'someone')}"
        if resolved_by <= dlq_id[0]:
            return f"closed when load {resolved_by} was taken back"
        load = self.loads.get(resolved_by)
        if load and exported_from(load.source_filename):
            return f"corrected by {load.loaded_by or 'someone else'} in load {resolved_by}"
        return f"replaced by load {resolved_by}"


def explain_closed(session: Session, selection: Selection) -> str:
    """Says what became of the selected rows that are no longer open. Without ids, it names the latest of them."""
    if not session.columns(RESOLVED.name):
        return ""
    where, values = selection.where()
    query = f"select {ORDER}, resolved_by from {RESOLVED.name} where {where} order by load_id desc, resolved_by desc"
    closers = _Closers(session, str(selection.source))
    found = session.execute(f"{query} {session.limit(len(selection.ids) or 1)}", values)
    rows = [(format_id((load_id, line)), closers.describe((load_id, line), by)) for load_id, line, by in found]
    return " ".join(f"{listed(ids)}: already {what}." for what, ids in _grouped(rows).items())


def _grouped(rows: Collection[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name, what in rows:
        groups[what].append(name)
    return groups


def leave_out(session: Session, source: Source, staged: Staged, load: Load) -> None:
    """Takes out of a staged export the rows that someone else has corrected or discarded since it was made."""
    if not staged.dlq_id_by_line or not session.columns(OPEN.name):
        return
    still_open = set(session.execute(f"select {ORDER} from {OPEN.name} where source = ?", [load.source]))
    closed = {line: dlq_id for line, dlq_id in staged.dlq_id_by_line.items() if dlq_id not in still_open}
    if not closed:
        return
    closers, histories = _Closers(session, load.source), _histories(session, load.source, set(closed.values()))
    lost, reopened_as = {}, []
    for line, dlq_id in closed.items():
        versions = histories.get(dlq_id, [])
        conflict = _first_conflict(versions, load, closers.loads)
        if conflict:
            lost[line] = closers.describe(conflict.dlq_id, conflict.resolved_by or NO_LOAD)
        else:
            reopened_as += [each.dlq_id for each in versions if each.resolved_by is None]
    corrected = zip(staged.dlq_id_by_line, staged.dlq_ids or [], strict=False)
    staged.dlq_ids = [dlq_id for line, dlq_id in corrected if line not in lost]
    if source.grain:  # An appended row's versions close by the line that they all correct.
        staged.dlq_ids += reopened_as
    if lost:
        stale_rows.take_out(staged, lost, load.source_filename)
    for what, ids in _grouped([(format_id(closed[line]), what) for line, what in lost.items()]).items():
        staged.notes.append(left_out.closed_note(what, ids))


def _first_conflict(versions: list[_Version], load: Load, log: dict[int, Load]) -> _Version | None:
    is_from_grid = FROM_GRID in load.source_filename
    for version, following in zip(versions, [*versions[1:], None], strict=False):
        if version.resolved_by is None:
            return None
        closer = log.get(version.resolved_by)
        if closer is None:
            return version if version.resolved_by == NO_LOAD else None
        if version.resolved_by == version.dlq_id[0] or not exported_from(closer.source_filename):
            return version if is_from_grid else None  # The rules for stale rows decide.
        is_untouched = following and following.dlq_id[0] == closer.load_id and following.cells == version.cells
        # Whoever sent a workbook may amend it and send it again.
        is_amended = closer.loaded_by == load.loaded_by and FROM_GRID not in closer.source_filename
        if not is_untouched and (is_from_grid or not is_amended):
            return version
    return None


def _histories(session: Session, source: str, wanted: set[DlqId]) -> dict[DlqId, list[_Version]]:
    """Returns each wanted row's versions, from its own on."""
    loads = ", ".join(str(load_id) for load_id in {load_id for load_id, _ in wanted})
    where = f"source = ? and (load_id in ({loads}) or file_record_data like ?)"
    columns = f"{ORDER}, file_record_data, resend_data"
    found = session.execute(
        f"select {columns}, -1 from {OPEN.name} where {where} "
        f"union all select {columns}, resolved_by from {RESOLVED.name} where {where} order by {ORDER}",
        [source, f"%{exports.ID}%"] * 2,
    )
    origins: dict[DlqId, DlqId] = {}
    families = defaultdict(list)
    for load_id, line, record, resend, resolved_by in found:
        parent = exports.parse_id(json.loads(record).get(exports.ID)) or (load_id, line)
        origin = origins[load_id, line] = origins.get(parent, parent)
        cells = {name: cell for name, cell in json.loads(resend).items() if cell and name != exports.ID}
        if resolved_by != load_id or (load_id, line) in wanted:  # The versions of an undone export do not count.
            families[origin].append(_Version((load_id, line), None if resolved_by < 0 else resolved_by, cells))
    return {
        dlq_id: [each for each in families[origins[dlq_id]] if each.dlq_id >= dlq_id]
        for dlq_id in wanted & origins.keys()
    }
