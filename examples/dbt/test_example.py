"""Runs a copy of this example, from the files to the dbt model. `make test-slow` runs it in dbt's own environment."""

import os
import runpy
import shutil
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import dagster as dg
import duckdb
import pytest

MODEL = dg.AssetKey("revenue_by_region")
DAYS = {"dagster/asset_partition_range_start": "2026-01-10", "dagster/asset_partition_range_end": "2026-01-11"}


@pytest.fixture
def example(tmp_path, monkeypatch):
    copy = tmp_path / "example"
    shutil.copytree(Path(__file__).parent, copy, ignore=shutil.ignore_patterns("data", "logs", "target"))
    for name in ("DATABASE_URL", "ENV_STATE"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    subprocess.run(["dbt", "parse"], cwd=copy / "analytics", check=True)
    return copy


@pytest.mark.timeout(600)
@pytest.mark.filterwarnings("ignore:sqlglotrs is deprecated")  # dagster-dbt requires it.
def test_dbt_builds_a_model_downstream_of_a_loaded_table_and_a_served_metric(example):
    shutil.copytree(example / "samples", example / "platform/data/inbox")
    defs = runpy.run_path(str(example / "definitions.py"))["defs"]
    dg.Definitions.validate_loadable(defs)

    graph = defs.resolve_asset_graph()
    parents = graph.get(MODEL).parent_keys
    assert {key.to_user_string() for key in parents} == {"warehouse/stores", "serving/revenue"}
    # A mistyped key would also be a parent, but as an external asset that nothing builds.
    assert all(graph.get(key).is_materializable for key in parents)
    assert dg.AssetKey(["bronze", "orders"]) in dg.AssetSelection.assets(MODEL).upstream().resolve(graph)

    for job, tags in (("ingest_files", {}), ("build_revenue", DAYS), ("serve_revenue", {})):
        assert defs.resolve_job_def(job).execute_in_process(tags=tags).success
    # The last job runs as the README runs it, which also shows that Dagster's own loader accepts the file.
    command = ["dagster", "job", "execute", "-f", "definitions.py", "-j", "build_dbt_models"]
    subprocess.run(command, cwd=example, check=True)

    with duckdb.connect(example / "platform/data/warehouse.duckdb", read_only=True) as warehouse:
        rows = warehouse.execute("select date, region, gross from analytics.revenue_by_region order by all").fetchall()
    assert rows == [
        (date(2026, 1, 10), "north", Decimal("7.00")),
        (date(2026, 1, 10), "south", Decimal("30.75")),
        (date(2026, 1, 11), "south", Decimal("5.10")),
    ]
