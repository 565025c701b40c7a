"""Finds namesakes: the loads of one source whose files had the same name."""

from collections.abc import Sequence

from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.log_schema import LOG
from platform_assets.warehouse.session import Session


def normalized_name(name: str) -> str:
    """Normalizes a name. Two files with the same result count as one file sent twice."""
    return name.lower().removesuffix(".gz")


def not_superseded(active: Sequence[Load]) -> list[Load]:
    """Returns those of an appended source's active loads that no later file of the same name has replaced."""
    latest = {normalized_name(load.source_filename): load.load_id for load in active if load.replaced}
    return [load for load in active if load.load_id >= latest.get(normalized_name(load.source_filename), 0)]


def active_namesakes(session: Session, source: str, file: str) -> list[Load]:
    """Returns the active loads of this name. Names are compared in Python, as databases differ on letter case."""
    names = load_log.select_rows(session, ["load_id", "source_filename"], ["source = ?", "status = 'loaded'"], [source])
    ids = [str(load_id) for load_id, name in names if normalized_name(name) == normalized_name(file)]
    return load_log.select_loads(session, [f"load_id in ({', '.join(ids)})"], []) if ids else []


def has_rejected_namesake(session: Session, source: str, file: str) -> bool:
    return normalized_name(file) in rejected_names(session, source)


def rejected_names(session: Session, source: str) -> set[str]:
    """The log must exist. This takes one query, which matters with many small files."""
    query = f"select source_filename from {LOG.name} where source = ? and status = 'rejected'"
    return {normalized_name(name) for (name,) in session.execute(query, [source])}
