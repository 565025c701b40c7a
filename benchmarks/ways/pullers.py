"""Copies the customers of a PostgreSQL database into DuckDB: `python pullers.py WAY FOLDER URL`.

WAY is `ours`, or a backend of dlt's SQL source. Its result is a fingerprint of the table that it left.
"""

import logging
import sys
from pathlib import Path

import duckdb
from loaders import NAMES, Work
from stopwatch import STAYS_OPEN, report

SOURCE = """\
from customers import PlainCustomer
from platform_assets import DatabaseSource
S = DatabaseSource(
    url="${ORIGIN}", table="customers", source_model=PlainCustomer, table_name="customers", grain=["customer_id"]
)
"""


def ours(folder: Path, url: str) -> Work:
    """The `pull_databases` job, as `platform-assets pull` runs it."""
    import platform_assets.services.pull.origin  # noqa: F401
    from platform_assets.core.project import Project
    from platform_assets.defs.launch import open_launcher

    (folder / "sources").mkdir(exist_ok=True)
    (folder / "sources" / "customers.py").write_text(SOURCE)
    (folder / ".env").write_text(f"ORIGIN={url}\n")
    project = Project.open(folder)
    launcher = STAYS_OPEN.enter_context(open_launcher(project))

    def work() -> None:
        outcome = launcher.pull(launcher.sources[-1:])
        if outcome.errors or outcome.violations:
            sys.exit(str(outcome.errors + outcome.violations))

    return work, project.warehouse, "customers"


def with_dlt(backend: str, folder: Path, url: str) -> Work:
    """A merge on the key. It validates nothing, and does not check the copy."""
    import dlt
    from dlt.sources.sql_database import sql_database

    dlt.config["runtime.dlthub_telemetry"] = False
    logging.disable(logging.WARNING)
    destination = dlt.destinations.duckdb(str(folder / "dlt.duckdb"))

    def work() -> None:
        source = sql_database(url.replace("://", "+psycopg://", 1), table_names=["customers"], backend=backend)
        pipeline = dlt.pipeline("bench", str(folder / "pipelines"), destination=destination, dataset_name="loaded")
        pipeline.run(source, write_disposition="merge", loader_file_format="parquet")

    return work, folder / "dlt.duckdb", "loaded.customers"


if __name__ == "__main__":
    way, folder, url = sys.argv[1:]
    work, database, table = ours(Path(folder), url) if way == "ours" else with_dlt(way, Path(folder), url)
    summed = f"select count(*), sum(hash({', '.join(NAMES)})) from {table}"
    report(work, lambda: duckdb.connect(database).execute(summed).fetchone())
