"""Picks a project's warehouse: the one that DATABASE_URL names, or else the embedded one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from platform_assets.core.config.deployment import Deployment
from platform_assets.core.errors import ConfigError, MissingExtra
from platform_assets.core.project import Project
from platform_assets.warehouse.dialects.duckdb_file import DuckDBWarehouse
from platform_assets.warehouse.session import Warehouse

if TYPE_CHECKING:
    from platform_assets.storage.stores.bucket import BucketFolder


@contextmanager
def open_warehouse(project: Project, wait_seconds: float | None = None) -> Iterator[Warehouse]:
    """`wait_seconds` limits the wait for the embedded warehouse, even if one of our runs holds it. Sensors set it."""
    warehouse: Warehouse
    url = project.deployment.database_url
    if url:
        warehouse = warehouse_from_url(url.get_secret_value(), project.deployment)
    else:
        wait = project.settings.ingest.wait_seconds if wait_seconds is None else wait_seconds
        warehouse = DuckDBWarehouse(project.warehouse, wait, wait_for_runs=wait_seconds is None)
    try:
        yield warehouse
    finally:
        warehouse.release()


def warehouse_from_url(
    text: str, deployment: Deployment, variable: str = "DATABASE_URL", bucket: "BucketFolder | None" = None
) -> Warehouse:
    """`variable` names the setting that the URL came from, for error messages. Only Redshift needs `bucket`."""
    import sqlalchemy as sa

    from platform_assets.warehouse.dialects.mysql.dialect import MySQLSession
    from platform_assets.warehouse.dialects.postgresql.dialect import PostgreSQLSession
    from platform_assets.warehouse.dialects.sqlserver.dialect import SQLServerSession
    from platform_assets.warehouse.server_session import ServerSession
    from platform_assets.warehouse.server_warehouse import ServerWarehouse

    dialects: dict[str, type[ServerSession]] = {
        **dict.fromkeys(("postgresql", "postgres"), PostgreSQLSession),
        **dict.fromkeys(("mysql", "mariadb"), MySQLSession),
        "mssql": SQLServerSession,
    }
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # With a bare @ in the password, part of it would be taken for the host and shown in errors.
    if url is None or not url.database or "@" in f"{url.host}{url.database}{url.query}":
        raise ConfigError(
            f"{variable} is not like postgresql://user:password@host:5432/database or bigquery://project/dataset. "
            "Write @ in a password as %40."
        )
    if url.get_backend_name() == "redshift" and bucket:
        from platform_assets.warehouse.dialects.redshift import redshift

        return redshift(url, bucket, deployment.redshift_iam_role, deployment.batch_size)
    if url.get_backend_name() == "bigquery":
        try:
            from platform_assets.warehouse.dialects.bigquery.dataset import BigQueryWarehouse
        except ImportError:
            raise MissingExtra(variable, "bigquery") from None
        return BigQueryWarehouse(url, deployment.google_application_credentials, deployment.batch_size)
    if url.get_backend_name() not in dialects:
        raise ConfigError(
            f"{variable} names {url.get_backend_name()}, and the warehouse can be {', '.join(dialects)} or bigquery. "
            "Unset it for the embedded DuckDB."
        )
    return ServerWarehouse(url, dialects[url.get_backend_name()], deployment.batch_size, variable)
