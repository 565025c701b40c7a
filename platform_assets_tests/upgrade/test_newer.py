"""What a later release has written is refused, and left as it is."""

import json
import re
import sqlite3
from contextlib import closing

import duckdb
import pyarrow.parquet as pq
import pytest

from platform_assets.metrics.gmv import minmax_index
from platform_assets.storage.parquet import write_versioned
from platform_assets_tests.commands import read, refusal
from platform_assets_tests.home import HEADER, purchase

BUILD = "gmv build --through 2026-01-12"
BUILD_METRIC = "metric build revenue --through 2026-01-12"
DECIDE = "validate --resume --run-id first --approve rejected --approved-by dba"


def parquet(pattern):
    def raise_version(data):
        for path in data.glob(pattern):
            with pq.ParquetFile(path) as file:
                rows = file.read()
            write_versioned(path, rows, 99)

    return raise_version


def document(pattern, key="format"):
    def raise_version(data):
        for path in data.glob(pattern):
            path.write_text(json.dumps({key: 99, "all else": "has changed"}))

    return raise_version


def log(data):
    with duckdb.connect(data / "warehouse.duckdb") as database:
        database.execute("update file_load_log set format_version = 99 where load_id = 1")


def state(data):
    with closing(sqlite3.connect(data / "state.db")) as database, database:
        database.execute("""update facts set value = '{"version": 99}' where topic = 'format'""")


def stored(home):
    skipped = {"dagster", ".work", "state.db-wal", "state.db-shm"}
    paths = [path for path in home.data.rglob("*") if not skipped & {*path.relative_to(home.data).parts}]
    return {path: path.read_bytes() for path in paths if path.is_file()}


CASES = {
    "state": (state, ["ingest", BUILD]),
    "load log and DLQ": (log, ["ingest", "loads list", "dlq list", "dlq export", BUILD]),
    "a table's bronze": (parquet("bronze/t/*/*"), ["loads undo {first}"]),
    "a feed's bronze": (parquet("bronze/purchase/*/*"), [BUILD]),
    "silver": (document("silver/manifest.json"), [BUILD, "sql --lake 'select 1'"]),
    "gold": (parquet("gold/*/data.parquet"), [BUILD]),
    "history": (parquet("gold_history/*"), [BUILD, "gmv show"]),
    "publications": (document("bronze/_publications/*"), [BUILD, "gmv show"]),
    "a metric's silver": (document("metrics/*/silver/manifest.json"), [BUILD_METRIC]),
    "a metric's history": (parquet("metrics/*/gold_history/*"), [BUILD_METRIC, "metric show revenue"]),
    "a metric's publications": (document("bronze/_metric_publications/*/*"), [BUILD_METRIC, "metric show revenue"]),
    "a validation": (document("migrations/first/run.json"), [DECIDE, "differences first"]),
    "differences": (parquet("migrations/first/*.parquet"), ["differences first"]),
    "a report": (document("reports/first.json", "schema_version"), [DECIDE]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_newer_format_is_refused_untouched(unpack, name):
    home, (raise_version, lines) = (
        unpack("4-metrics-and-modes" if "metric" in name else "2-silver-by-week"),
        CASES[name],
    )
    home.feed([purchase(3)])
    if name != "a feed's bronze":
        home.silver()
    first = next(load.load_id for load in home.log() if load.source_filename == "t1.csv")
    home.drop(HEADER + "9,Ana,1.00,2026-01-25\n", "t9.csv")
    raise_version(home.data)
    before = stored(home)
    for line in lines:
        assert re.search(r"format 99.*Upgrade platform-assets", refusal(home, line.format(first=first)))
    assert stored(home) == before
    said = read(home, "doctor", exits=4 if name in ("state", "load log and DLQ") else 1)
    assert any("Upgrade platform-assets" in each["message"] for each in said)


def test_a_newer_index_of_bronze_is_not_overwritten(unpack, monkeypatch):
    monkeypatch.setattr(minmax_index, "FEW_FILES", 0)
    (home := unpack("2-silver-by-week")).feed([purchase(3)])
    home.silver()
    parquet(minmax_index.FILE)(home.data)
    before = stored(home)
    assert ("format 99" in refusal(home, "gmv rebuild"), stored(home)) == (True, before)
