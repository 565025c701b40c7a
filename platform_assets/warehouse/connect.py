"""Picks a project's warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager

from platform_assets.core.project import Project
from platform_assets.warehouse.duckdb import DuckDBWarehouse
from platform_assets.warehouse.session import Warehouse


@contextmanager
def open_warehouse(project: Project, wait_seconds: float | None = None) -> Iterator[Warehouse]:
    wait = project.settings.ingest.wait_seconds if wait_seconds is None else wait_seconds
    warehouse = DuckDBWarehouse(project.warehouse, wait)
    try:
        yield warehouse
    finally:
        warehouse.release()
