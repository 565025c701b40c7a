"""Loads one customer file into DuckDB, in one of several ways: `python loaders.py WAY MODEL FILE FOLDER`.

Its result is a fingerprint of the table that it left.
"""

import csv
import logging
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa
from customers import MODELS
from stopwatch import STAYS_OPEN, report

NAMES = list(MODELS["plain"].model_fields)
Work = tuple[Callable[[], object], Path, str]  # What to time, and the database and table that it fills.

SOURCE = """\
from customers import MODELS
from platform_assets import CSVSource
S = CSVSource(file_pattern="*.csv", source_model=MODELS["{model}"], table_name="customers", grain=["customer_id"])
"""


def ours(model: str, file: Path, folder: Path) -> Work:
    """The `ingest_files` job, as `platform-assets ingest FILE` runs it."""
    import platform_assets.ingestion.readers.csv.reader  # noqa: F401
    from platform_assets.core.project import Project
    from platform_assets.defs.launch import open_launcher
    from platform_assets.services.sources import sources_of

    (folder / "sources").mkdir()
    (folder / "sources" / "customers.py").write_text(SOURCE.format(model=model))
    project = Project.open(folder)

    launcher = STAYS_OPEN.enter_context(open_launcher(project))

    def work() -> None:
        launcher.ingest(sources_of(project)[-1:], [str(file)])

    return work, project.warehouse, "customers"


def row_by_row(model: str, file: Path, folder: Path) -> Work:
    """csv and pydantic for each row, then Arrow batches into a stage, which is DuckDB's quick way in."""

    def work() -> None:
        with duckdb.connect(folder / "rows.duckdb") as database, file.open(encoding="utf-8", newline="") as text:
            columns = ", ".join(f"{name} {'date' if name == 'subscription_date' else 'varchar'}" for name in NAMES)
            database.execute(f"create temp table stage ({columns})")
            database.execute(f"create table customers ({columns})")
            rows = (MODELS[model].model_validate(row).model_dump() for row in csv.DictReader(text))
            while batch := list(islice(rows, 100_000)):
                database.from_arrow(pa.Table.from_pylist(batch)).insert_into("stage")
            database.execute(
                "merge into customers using stage using (customer_id) when matched then update when not matched then insert"
            )

    return work, folder / "rows.duckdb", "customers"


def dlt_run(file: Path, folder: Path, destination: object, dataset: str, load_files: str) -> Callable[[], None]:
    """Arrow batches and a merge on the key: dlt's fast path. It validates and cleans nothing."""
    import dlt
    import pyarrow.csv

    dlt.config["runtime.dlthub_telemetry"] = False
    logging.disable(logging.WARNING)  # It warns about column hints for each batch.
    types = {name: pa.date32() if name == "subscription_date" else pa.string() for name in NAMES}

    @dlt.resource(name="customers", primary_key="customer_id", write_disposition="merge")
    def customers() -> object:
        options = pyarrow.csv.ReadOptions(column_names=NAMES, skip_rows=1, block_size=2**24)
        yield from pyarrow.csv.open_csv(file, options, convert_options=pyarrow.csv.ConvertOptions(column_types=types))

    def work() -> None:
        pipeline = dlt.pipeline("bench", str(folder / "pipelines"), destination=destination, dataset_name=dataset)
        pipeline.run(customers(), loader_file_format=load_files)

    return work


def with_dlt(model: str, file: Path, folder: Path) -> Work:
    import dlt

    destination = dlt.destinations.duckdb(str(folder / "dlt.duckdb"))
    return dlt_run(file, folder, destination, "loaded", "parquet"), folder / "dlt.duckdb", "loaded.customers"


WAYS = {"ours": ours, "row-by-row": row_by_row, "dlt": with_dlt}

if __name__ == "__main__":
    way, model, file, folder = sys.argv[1:]
    work, database, table = WAYS[way](model, Path(file), Path(folder))
    summed = f"select count(*), sum(hash({', '.join(NAMES)})) from {table}"
    report(work, lambda: duckdb.connect(database).execute(summed).fetchone())
