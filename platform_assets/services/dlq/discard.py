"""Discards bad rows. The loader is imported late, since building the definitions does not need polars."""

from collections.abc import Sequence
from dataclasses import dataclass

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.ingestion.dlq.dead_letters import DISCARDED, DlqId, count_open
from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.ingestion.load.outcome import source_lock
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.services.ingest import open_stores
from platform_assets.storage.locks import distributed_lock


@dataclass(frozen=True)
class Discarded:
    source: str
    rows: int
    open_rows: int  # How many the source has left.


def parse_ids(texts: Sequence[str]) -> tuple[DlqId, ...]:
    from platform_assets.ingestion.dlq.exports import parse_id

    ids = []
    for text in texts:
        dlq_id = parse_id(text)
        if dlq_id is None:
            raise ConfigError(f"{text} is not the id of a bad row. Line 14 of load 3 has the id L3-R14.")
        ids.append(dlq_id)
    return tuple(ids)


def discard_rows(
    project: Project, sources: Sequence[Source], chosen: Selection, by: str, reason: str, expected: int | None = None
) -> Discarded:
    """With `expected`, nothing is discarded unless exactly that many rows are selected."""
    from platform_assets.ingestion.dlq import discards
    from platform_assets.ingestion.load.commit import transaction

    name = str(chosen.source)
    source = next((each for each in sources if each.table_name == name), None)
    if source is None:
        raise ConfigError(
            f"There is no source {name}. The sources are {', '.join(each.table_name for each in sources)}."
        )
    if isinstance(source, DatabaseSource):
        raise ConfigError(f"{name} is a copy of a database, so a pull would bring its rows back. Correct them there.")
    if not by.strip() or not reason.strip():
        raise ConfigError("A discard is recorded with who made it and why. Give a name and a reason.")
    if chosen.value is not None and chosen.column is None:
        raise ConfigError("Name the column that has the bad value.")
    if chosen == Selection(name) and expected is None:
        raise ConfigError("Say which rows to discard: by id, load, column or cause, or all of them by their count.")
    with open_stores(project) as stores, distributed_lock(project, source_lock(name)):
        transaction.prepare(stores)
        with stores.warehouse.writing() as session:  # Some databases commit when they create a table.
            session.create(DISCARDED)
        with stores.warehouse.writing() as session:
            rows = discards.discard(session, chosen, by.strip(), reason.strip(), expected)
            return Discarded(name, rows, count_open(session, name))
