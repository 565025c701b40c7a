"""Picks a project's warehouse: the one that DATABASE_URL names, or else the embedded one."""

from collections.abc import Iterator
from contextlib import contextmanager

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.warehouse.duckdb_file import DuckDBWarehouse
from platform_assets.warehouse.session import Warehouse


@contextmanager
def open_warehouse(project: Project, wait_seconds: float | None = None) -> Iterator[Warehouse]:
    """With `wait_seconds`, as for a sensor, it gives up on the embedded one after that long, whoever is in the way."""
    warehouse: Warehouse
    if url := project.deployment.database_url:
        warehouse = _on_a_server(url.get_secret_value(), project.deployment.batch_size)
    else:
        wait = project.settings.ingest.wait_seconds if wait_seconds is None else wait_seconds
        warehouse = DuckDBWarehouse(project.warehouse, wait, patient=wait_seconds is None)
    try:
        yield warehouse
    finally:
        warehouse.release()


def _on_a_server(text: str, batch_size: int) -> Warehouse:
    import sqlalchemy as sa

    from platform_assets.warehouse.mysql import MySQLSession
    from platform_assets.warehouse.postgresql import PostgreSQLSession
    from platform_assets.warehouse.server import ServerSession, ServerWarehouse

    dialects: dict[str, type[ServerSession]] = {
        **dict.fromkeys(("postgresql", "postgres"), PostgreSQLSession),
        **dict.fromkeys(("mysql", "mariadb"), MySQLSession),
    }
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # With a bare @ in the password, part of it would be taken for the host and shown in errors.
    if url is None or not url.database or "@" in f"{url.host}{url.database}{url.query}":
        raise ConfigError(
            "DATABASE_URL is not like postgresql://user:password@host:5432/database. Write @ in a password as %40."
        )
    if url.get_backend_name() not in dialects:
        raise ConfigError(
            f"DATABASE_URL names {url.get_backend_name()}, and the warehouse can be {', '.join(dialects)}. "
            "Unset it for the embedded DuckDB."
        )
    return ServerWarehouse(url, dialects[url.get_backend_name()], batch_size)
