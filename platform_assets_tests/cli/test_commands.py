import subprocess
import sys
from datetime import timedelta

import dagster as dg
import pytest

from platform_assets.core.state import open_state
from platform_assets.ingestion.load.outcome import IN_FLIGHT
from platform_assets.metrics.days import yesterday
from platform_assets_tests.home import HEADER, extra, item, purchase


def test_a_starter_project_loads_its_sample_and_init_overwrites_nothing(home):
    assert "sources/orders.py" in home.run("init").stdout
    (load,) = home.json("ingest", "data/samples/orders_2026-01.csv")
    assert (load["status"], load["inserted"], home.names("samples")) == ("loaded", 3, ["orders_2026-01.csv"])
    assert home.run("sql", "select sum(amount) total from orders", "--format", "csv").stdout == "total\n1420.65\n"
    assert home.run("init").stdout == ""


def test_ingest_reports_every_file_and_exits_1_for_a_rejected_one(home):
    home.source()
    home.drop(HEADER + "1,Ana,1,2026-01-25\n2,Bia,abc,2026-01-25\n")
    home.drop("hello", "notes.txt")
    rejected, unmatched = home.json("ingest", exits=1)
    assert list(rejected) == [
        "file",
        "source",
        "status",
        "load_id",
        "rows_read",
        "rows_invalid",
        "inserted",
        "updated",
        "deleted",
        "message",
    ]
    assert (rejected["status"], rejected["rows_read"], rejected["rows_invalid"]) == ("rejected", 2, 1)
    assert (unmatched["status"], unmatched["source"], home.names("inbox")) == ("unmatched", None, ["notes.txt"])
    (row,) = home.json("dlq", "list", "--source", "T")
    assert (row["file_row_number"], row["file_record_data"]["amount"]) == (3, "abc")
    home.run("loads", "undo", rejected["load_id"])
    assert ([load["status"] for load in home.json("loads", "list")], home.json("dlq", "list")) == (["dismissed"], [])


def test_gmv_build_is_held_then_publishes_and_dagster_has_the_runs(home):
    home.feed([purchase(1), purchase(2, amount="0.10", released=11)], [extra(1)])
    assert "product_item has never loaded" in home.run("gmv", "build", "--through", "2026-01-12", exits=1).stderr
    home.feed(items=[item(1)])
    home.settings("gmv: {validation_error_threshold: 1}")
    home.feed([purchase(3, "CANCELLED")])
    home.drop_feeds([purchase(4)])
    said = home.run("gmv", "build", "--through", "2026-01-12").stderr
    assert "The DLQ has 1 event of purchase" in said
    assert "Still in the inbox, and not counted: purchase_4.csv" in said
    assert "real events" in home.run("mock", exits=4).stderr
    assert home.json("gmv", "show", "--from", "2026-01-11") == [
        {"date": "2026-01-11", "subsidiary": "unknown", "gmv": "0.10"}
    ]
    shown = home.run("gmv", "show", "--to", "2026-01-10", "--format", "csv").stdout
    assert shown == "date,subsidiary,gmv\n2026-01-10,nacional,100.00\n"
    assert home.json("sql", "--lake", "select count(*) n from bronze.purchase, gold.daily_gmv") == [{"n": 4}]
    with dg.DagsterInstance.from_config(str(home.data / "dagster")) as instance:
        assert [run.is_success for run in instance.get_runs(dg.RunsFilter(job_name="build_gold"))] == [True, False]
        assert len(instance.get_materialized_partitions(dg.AssetKey(["gold", "daily_gmv"]))) == 12


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nonsense"], "No such command"),
        (["--project", "nowhere", "gmv", "show"], "no project folder"),
        (["ingest", "absent.csv"], "/absent.csv. Check the path"),
        (["dlq", "list", "--source", "absent"], "no source absent"),
        (["gmv", "build", "--through", "31/01/2026"], "%Y-%m-%d"),
        (["gmv", "build", "--through", yesterday() + timedelta(days=2)], "not over yet"),
        (["sql", "select * from absent"], "--lake"),
        (["sql", "copy (select 1) to 'x.csv'"], "Only one query that reads"),
        (["sql", "--lake", "select 1; create table x (a int)"], "Only one query that reads"),
    ],
)
def test_what_cannot_run_exits_4_with_its_cause(home, arguments, said):
    assert said in home.run(*arguments, exits=4).stderr


def test_values_print_whole_in_every_format(home):
    query = "select 1.10::decimal(18,2) a, null b, chr(27) || '[2J' || chr(13) c, 0.00000001::decimal(18,9) a"
    assert home.json("sql", query) == [{"a": "1.10", "b": None, "c": "\x1b[2J\r", "a_4": "0.000000010"}]
    assert home.run("sql", query, "--format", "csv").stdout == 'a,b,c,a\n1.10,,"\x1b[2J\n",0.000000010\n'
    assert r"\x1b[2J\r" in home.run("sql", query).stdout


@pytest.mark.parametrize(
    "arguments", [["gmv", "show"], ["dlq", "list"], ["loads", "list"], ["sql", "--lake", "select 1"]]
)
def test_a_command_that_only_reads_imports_no_dagster_or_polars_and_writes_nothing(home, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "platform_assets", *arguments]
    done = subprocess.run(command, cwd=home.root, capture_output=True, text=True, check=True)
    assert not any(f" {library}" in done.stderr for library in ("dagster", "polars", "sqlalchemy"))
    assert list(home.root.iterdir()) == []


def test_ingest_clears_up_after_a_cut_short_load_whose_file_has_gone(home):
    home.source()
    home.write("data/" + (bronze := "bronze/t/_load_id=1/0.parquet"), "never committed")
    note = {"load_id": 1, "bronze": bronze, "file": "gone.csv", "stamp": "", "sha256": ""}
    open_state(home.project).write(IN_FLIGHT, "t", note)
    home.run("ingest")
    assert (home.names("bronze"), open_state(home.project).read(IN_FLIGHT)) == ([], {})
