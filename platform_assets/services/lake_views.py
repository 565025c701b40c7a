"""The lake as views, for `sql --lake`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.queries import identifier, read_parquet
from platform_assets.ingestion.load import load_log
from platform_assets.metrics.history import views
from platform_assets.metrics.history.versions import read_history
from platform_assets.metrics.lake import BRONZE_OPTIONS, Lake
from platform_assets.metrics.metric import Metric
from platform_assets.metrics.naming import GMV
from platform_assets.services.metrics.catalog import custom_names, open_metric
from platform_assets.services.metrics.read import open_lake
from platform_assets.warehouse.connect import open_warehouse

log = logging.getLogger(__name__)


@contextmanager
def open_lake_views(project: Project) -> Iterator[Lake]:
    """Each metric has `silver.<name>`, `gold.<name>` and `history.<name>`. GMV's tables also go by their bare names."""
    with open_lake(project, GMV.metric) as lake:
        lake.sql.execute("create schema bronze; create schema silver; create schema gold; create schema history")
        _bronze(lake)
        if project.settings.gmv.enabled:
            _gmv(lake)
        for name in custom_names(project):
            try:
                with open_metric(project, name) as metric:
                    _metric(lake, metric, name, name)
            except ConfigError as error:
                log.warning("The metric %s has no views. %s", name, error)
        lake.sql.execute("set search_path = 'bronze,main'")
        yield lake


def _gmv(lake: Lake) -> None:
    with open_metric(lake.project, GMV.metric) as gmv:
        _metric(lake, gmv, GMV.silver_table, GMV.gold_table)
    lake.view(GMV.silver_table, f"from silver.{GMV.silver_table}")
    lake.view(GMV.gold_table, f"from gold.{GMV.gold_table}")
    lake.view(GMV.history_table, f"from history.{GMV.gold_table}")


def _bronze(lake: Lake) -> None:
    with open_warehouse(lake.project) as warehouse, warehouse.reading() as session:
        active = sorted(load_log.loads(session, status="loaded"), key=lambda load: load.source)
    lake.files.ensure_local(str(load.bronze_path) for load in active)
    for source, loads in groupby(active, lambda load: load.source):
        paths = [lake.data / str(load.bronze_path) for load in loads]
        lake.view(
            f"bronze.{identifier(source)}", f"from {read_parquet(paths, f'{BRONZE_OPTIONS}, union_by_name = true')}"
        )


def _metric(lake: Lake, metric: Metric, silver_name: str, gold_name: str) -> None:
    history = read_history(metric.lake)
    gold_layout, history_layout = views.layouts(history, metric.spec.layout)
    lake.view(f"silver.{identifier(silver_name)}", metric.silver_rows())
    tables = {
        "gold": views.gold_table(lake, history, gold_layout),
        "history": views.history_table(history, history_layout),
    }
    for schema, table in tables.items():
        lake.sql.register(f"_{schema}_{gold_name}", table)
        lake.view(f"{schema}.{identifier(gold_name)}", f"from _{schema}_{gold_name}")
