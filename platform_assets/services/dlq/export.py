"""Streams open rows out of the warehouse, and says which of them can be corrected."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from platform_assets.core.project import Project
from platform_assets.ingestion.dlq import selection
from platform_assets.ingestion.dlq.dead_letters import DeadLetter, format_id
from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.connect import open_warehouse
from platform_assets.warehouse.session import Session

AT_THE_ORIGIN = (
    "This source is a copy of a database. Correct its rows in that database, and the next full pull closes them."
)


class Obstacles:
    """Says why an open row of a source cannot be corrected. Given `rows`, it knows about those alone."""

    def __init__(self, session: Session, source: Source, rows: Iterable[DeadLetter] = ()) -> None:
        self._source = source
        log = load_log.summaries(session, [source.table_name])
        self._rejected = {load.load_id for load in log if load.status == "rejected"}
        self._latest = {}
        if source.grain and log:
            keys = {row.grain_key for row in rows if row.grain_key}
            self._latest = selection.latest_of_repeated_keys(session, source.table_name, keys)

    def of(self, row: DeadLetter) -> str | None:
        if isinstance(self._source, DatabaseSource):
            return AT_THE_ORIGIN
        if self._source.append and row.load_id in self._rejected:
            # With no key, the row would load a second time when its file is sent again.
            return "Its file was rejected whole. Correct that file and send it again."
        latest = self._latest.get(row.grain_key or "", row.dlq_id)
        if latest != row.dlq_id:
            return f"A later bad row, {format_id(latest)}, has the same key. Correcting that one closes both."
        return None


@contextmanager
def open_rows(
    project: Project, chosen: Selection, correctable_in: Source | None = None
) -> Iterator[Iterator[DeadLetter]]:
    """The rows wait in a temp file, so that a slow reader does not keep the warehouse from a load."""
    with tempfile.TemporaryFile() as spool:
        with open_warehouse(project) as warehouse, warehouse.reading() as session:
            rows = selection.rows(session, chosen)
            if correctable_in:
                obstacles = Obstacles(session, correctable_in)
                rows = (row for row in rows if not obstacles.of(row))
            batches = 0
            while batch := list(islice(rows, 1_000)):
                pickle.dump(batch, spool)
                batches += 1
        spool.seek(0)
        yield (row for _ in range(batches) for row in pickle.load(spool))


def export_rows(project: Project, source: Source, chosen: Selection, folder: Path, form: str) -> Path | None:
    """Returns None if no selected row can be corrected."""
    from platform_assets.ingestion.dlq.exports import write_rows

    with open_rows(project, chosen, None if isinstance(source, DatabaseSource) else source) as rows:
        first = list(islice(rows, 1))
        return write_rows(source, chain(first, rows), folder, form) if first else None
