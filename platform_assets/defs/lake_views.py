"""The lake as views, for `sql --lake`."""

from itertools import groupby

from platform_assets.core.queries import identifier, read_parquet
from platform_assets.gmv import reading, silver
from platform_assets.gmv.engines.duckdb import DuckDBEngine
from platform_assets.gmv.lake import BRONZE_OPTIONS, Lake, plain_errors
from platform_assets.ingestion import load_log
from platform_assets.warehouse.connect import open_warehouse


def attach_all(lake: Lake) -> None:
    with open_warehouse(lake.project) as warehouse, warehouse.reading() as session:
        standing = sorted(load_log.loads(session, status="loaded"), key=lambda load: load.source)
    lake.files.need(str(load.bronze_path) for load in standing)
    with plain_errors():
        lake.use_rules()
        silver.offer_rows(lake, silver.manifest_of(lake), DuckDBEngine(lake))
        reading.attach(lake)
        lake.sql.execute("create schema bronze; create schema silver; create schema gold")
        for view in ("silver.purchase_clean", "gold.daily_gmv"):
            lake.view(view, f"select * from main.{view.partition('.')[2]}")
        for source, loads in groupby(standing, lambda load: load.source):
            files = read_parquet(
                [lake.data / str(load.bronze_path) for load in loads], f"{BRONZE_OPTIONS}, union_by_name = true"
            )
            lake.view(f"bronze.{identifier(source)}", f"select * from {files}")
        lake.sql.execute("set search_path = 'bronze,main'")
