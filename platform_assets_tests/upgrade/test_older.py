"""A project that any release has written opens whole in this one, in another folder, and its work goes on."""

import json
from datetime import date

import pytest

from platform_assets.core.state import store
from platform_assets.ingestion.load import log_schema
from platform_assets.metrics.custom import manifest as entries_manifest
from platform_assets.metrics.gmv import manifest, minmax_index
from platform_assets.metrics.gold import day_files
from platform_assets.metrics.history import files as history_files
from platform_assets.metrics.history import provenance
from platform_assets.migration.diff import differences
from platform_assets.migration.reports import report
from platform_assets.migration.run import record
from platform_assets.storage import parquet
from platform_assets_tests.commands import command, read
from platform_assets_tests.home import HEADER, purchase
from platform_assets_tests.metrics.custom import shop
from platform_assets_tests.upgrade.write_project import PROJECTS

NAMES = sorted(path.name.removesuffix(".tar.xz") for path in PROJECTS.iterdir())
DAYS = {"first": date(2026, 1, 9), "last": date(2026, 1, 12)}


def test_a_new_format_version_comes_with_a_project_that_has_it():
    """Before you change this, write the upgrade, and add a project: see docs/contributing.md."""
    versions = [each.FORMAT for each in (store, minmax_index, day_files, entries_manifest, differences)]
    assert ({*versions, int(report.SCHEMA_VERSION)}, manifest.FORMAT) == ({1}, 2)
    assert {log_schema.FORMAT, parquet.BRONZE_FORMAT, history_files.FORMAT, provenance.FORMAT, record.FORMAT} == {2}
    assert NAMES == ["1-silver-by-month", "2-silver-by-week", "3-first-release", "4-metrics-and-modes", "5-structure"]


@pytest.mark.parametrize("name", NAMES)
def test_all_that_was_stored_reads_the_same_and_work_goes_on(unpack, name):
    home = unpack(name)
    for line, rows in json.loads((home.root / "expected.json").read_text()).items():
        found = read(home, line)
        assert [{column: now[column] for column in was} for was, now in zip(rows, found, strict=True)] == rows, line

    assert home.load(HEADER + "4,Mei,4.00,2026-01-25\n", "t4.csv").inserted == 1
    home.undo(next(load.load_id for load in home.log() if load.source_filename == "t2.csv"))
    assert (home.rows(columns="id, amount"), home.dlq_lines()) == (["1|1.00", "3|3.00", "4|4.00"], [3, 2])
    assert not any(day.restated for day in home.build(**DAYS).days.values())
    home.feed([purchase(2, "CANCELADA", arrived=14)])
    assert [each.reason for each in home.build(**DAYS).days[date(2026, 1, 11)].movements] == ["cancelled"]
    assert home.gmv() == ["2026-01-12,nacional,90.00"]
    assert [row["version"] for row in read(home, "gmv explain 2026-01")] == [2, 2, 2, 2, 3]
    command(home, "gmv rebuild")
    command(home, "doctor")


def test_a_stored_metric_and_its_sources_go_on(unpack):
    home = unpack(NAMES[3])
    shop.send(home, "orders_3", shop.order("a", seq=1), shop.order("b", "6.00", seq=3))
    assert shop.worded(home.build("revenue", **DAYS).days[shop.TENTH].movements) == ["changed b 1.00 0 orders_3.csv 3"]
    command(home, "metric rebuild revenue")


def test_a_validation_keeps_its_sign_off_and_can_be_decided_on(unpack):
    home = unpack(NAMES[1])
    command(home, "validate --resume --run-id first --approve approved --approved-by dba --approval-reason seen")
    decisions = json.loads((home.data / "reports/first.json").read_text())["human_review_history"]
    assert [(each["approved_by"], each["lapsed"]) for each in decisions] == [("lead", None), ("dba", None)]


def test_silver_is_backed_up_and_then_upgraded(unpack):
    home = unpack(NAMES[0])

    def files(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = files(home.data / "silver")
    assert "older format" in str(home.publish(**DAYS))
    home.silver()
    assert files(home.data / "backups/silver-format-1/silver") == before
    assert json.loads((home.data / "silver/manifest.json").read_text())["format"] == 2
    assert not files(home.data / "silver").keys() & {path for path in before if path.suffix == ".parquet"}
