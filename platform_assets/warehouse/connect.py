"""Picks a project's warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager

from platform_assets.core.project import Project
from platform_assets.warehouse.duckdb_file import DuckDBWarehouse
from platform_assets.warehouse.session import Warehouse


@contextmanager
def open_warehouse(project: Project, wait_seconds: float | None = None) -> Iterator[Warehouse]:
    """With `wait_seconds`, as for a sensor, it gives up after that long whoever is in the way."""
    wait = project.settings.ingest.wait_seconds if wait_seconds is None else wait_seconds
    warehouse = DuckDBWarehouse(project.warehouse, wait, patient=wait_seconds is None)
    try:
        yield warehouse
    finally:
        warehouse.release()
