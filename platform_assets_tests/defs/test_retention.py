import os
import sqlite3
import time
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import dagster as dg

from platform_assets.defs.instance import open_instance
from platform_assets.defs.launch import open_launcher
from platform_assets.migration.run.go_live import why_not_live
from platform_assets.services.retention import prune_files
from platform_assets_tests.home import HEADER, extra, item, purchase
from platform_assets_tests.moves import Move

LONG_AGO = datetime.now(UTC).replace(tzinfo=None) - timedelta(days=100)


def age_loads(home):
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("update file_load_log set finished_at = ?", [LONG_AGO])


def age_runs(folder):
    with closing(sqlite3.connect(folder / "history" / "runs.db")) as runs, runs:
        runs.execute("update runs set update_timestamp = ?", [str(LONG_AGO)])


def shown_in_the_ui(instance):
    gold = dg.AssetKey(["gold", "daily_gmv"])
    checks = [dg.AssetCheckKey(gold, name) for name in ("not_held", "ties_to_silver")]
    results = instance.event_log_storage.get_latest_asset_check_execution_by_key(checks)
    latest = {key: instance.get_latest_materialization_event(key) for key in instance.all_asset_keys()}
    assert all(instance.has_run(event.run_id) for event in latest.values() if event)
    return instance.get_materialized_partitions(gold), {key: each.id for key, each in results.items()}, latest


def test_old_runs_go_with_their_files_and_the_ui_shows_what_it_did(home):
    home.source()
    home.settings("gmv: {start_date: 2026-01-10}")
    home.feed([purchase(1)], [extra(1)], [item(1)])
    with open_launcher(home.project) as launcher:
        for number in range(3):
            home.drop(f"{HEADER}{number},a,1.00,2026-01-01\n")
            launcher.ingest([each for each in launcher.sources if each.table_name == "t"])
        launcher.build_silver()
        for day in (10, 11):
            launcher.build_gold(date(2026, 1, day))
        before, runs = shown_in_the_ui(launcher.instance), launcher.instance.get_run_ids()
    assert before[0] == {"2026-01-10", "2026-01-11"}
    folder = home.root / "data" / "dagster"
    assert home.json("prune")[0]["deleted"] == 0
    age_runs(folder)

    (counted,) = home.json("prune", "--dry-run")
    (done,) = home.json("prune")

    assert counted == done
    assert (done["setting"], done["days"], done["deleted"]) == ("dagster_days", 90, 3)  # Two ingests and a prune.
    with open_instance(home.project) as instance:
        assert shown_in_the_ui(instance) == before
        gone = [run for run in runs if not instance.has_run(run)]
    assert gone == runs[-2:]
    assert not [path for path in folder.rglob("*") if path.name.startswith(tuple(gone))]
    for file, table in (
        ("runs.db", "run_tags"),
        ("runs/index.db", "event_logs"),
        ("runs/index.db", "asset_check_executions"),
    ):
        with closing(sqlite3.connect(folder / "history" / file)) as database:
            assert not database.execute(f"select 1 from {table} where run_id in (?, ?)", gone).fetchall()
    assert home.names("archive") != []  # Users' files are kept unless a setting says otherwise.


def test_in_a_shared_instance_the_runs_of_other_code_locations_stay(home, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    home.run("prune", DAGSTER_HOME=str(shared))
    with dg.DagsterInstance.from_config(str(shared)) as instance:
        foreign = instance.add_run(dg.DagsterRun("theirs", status=dg.DagsterRunStatus.SUCCESS))
        ours = instance.get_run_ids()[-1]
        age_runs(shared)
        home.run("prune", DAGSTER_HOME=str(shared))
        assert (instance.has_run(foreign.run_id), instance.has_run(ours)) == (True, False)


def test_the_archive_keeps_each_file_that_may_still_be_needed_and_undo_works_without_the_rest(home):
    home.source(options="validation_error_threshold=0.5")
    home.settings("retention: {archive_days: 30}")
    row = HEADER + "{},{},1.00,2026-01-01\n"
    home.load(row.format(1, "first"), "t1.csv")
    second = home.load(row.format(1, "second"), "t2.csv")
    home.load(row.format(1, "second"), "t2 again.csv")
    home.load(row.format(3, "a") + "4,b,oops,2026-01-01\n", "t open.csv")
    home.load("nonsense\n1\n", "t rejected.csv")
    lost = home.load(row.format(5, "a"), "t lost.csv")
    home.load(row.format(6, "a"), "t edited.csv")
    age_loads(home)
    home.load(row.format(7, "a"), "t young.csv")
    bronze = home.root / "data" / lost.bronze_path
    saved = bronze.read_bytes()
    bronze.write_bytes(saved[:-9])
    home.write("data/archive/t edited.csv", row.format(6, "b"))
    home.write("data/archive/notes.txt", "mine")

    counted = prune_files(home.project, dry_run=True)
    assert "t1.csv" in home.names("archive")
    assert prune_files(home.project, dry_run=False) == counted

    assert (counted["archive_days"].removed, list(counted["archive_days"].kept.values())) == (3, [1, 1, 1, 1])
    assert home.names("archive") == ["notes.txt", "t edited.csv", "t lost.csv", "t open.csv", "t young.csv"]
    assert (home.names("rejected"), home.names("duplicates")) == (["t rejected.csv"], [])
    bronze.write_bytes(saved)
    home.write("data/archive/t edited.csv", row.format(6, "a"))
    assert home.load(row.format(1, "first"), "t1.csv").status == "duplicate"
    home.undo(second.load_id)
    assert home.sql("select name from t where id = 1") == [("first",)]
    assert "fault" not in {each["status"] for each in home.json("doctor")}


def test_the_file_of_an_undone_load_stays_if_its_bronze_is_lost(home):
    home.source()
    home.settings("retention: {archive_days: 30}")
    load = home.load(f"{HEADER}1,a,1.00,2026-01-01\n", "t1.csv")
    home.undo(load.load_id)
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("update file_load_log set finished_at = ?, undone_at = ?", [LONG_AGO] * 2)
    (home.root / "data" / load.bronze_path).unlink()

    assert prune_files(home.project, dry_run=False)["archive_days"].kept == {"have lost their bronze file": 1}


def test_a_shared_storage_that_the_project_s_own_settings_name_keeps_the_runs_of_others(home, tmp_path_factory):
    shared = tmp_path_factory.mktemp("shared")
    home.write("data/dagster/dagster.yaml", f"storage: {{sqlite: {{base_dir: {shared}}}}}")
    with open_instance(home.project) as instance:
        foreign = instance.add_run(dg.DagsterRun("theirs", status=dg.DagsterRunStatus.SUCCESS))
        age_runs(shared)
        home.run("prune")
        assert instance.has_run(foreign.run_id)


def test_old_validations_go_but_for_sign_offs_and_the_one_that_decides_go_live(home, running):
    move = Move(home, running, "sqlite", "sqlite")
    move.fill("create table t (id integer primary key); insert into t values (1), (2)", "delete from t where id = 2")
    home.settings("retention: {report_days: 30}")
    move.validate("signed")
    move.decide()
    move.validate("old")
    move.validate("young")
    move.target.run("insert into t values (2)")
    move.validate("latest")
    for age, run_id in enumerate(("latest", "old", "signed"), 40):
        os.utime(home.root / "data" / "migrations" / run_id / "run.json", (0, time.time() - age * 86_400))

    assert prune_files(home.project, dry_run=False)["report_days"].removed == 1

    for folder in ("migrations", "reports"):
        names = {path.name.split(".")[0] for path in (home.root / "data" / folder).iterdir()}
        assert names == {"latest", "signed", "young"}
    run, why_not = why_not_live(home.project, move.run_store, home.project.migration_configs[0])
    assert (run.run_id, why_not) == ("latest", None)


def test_a_run_stays_for_as_long_as_its_recheck_does(home, running):
    move = Move(home, running, "sqlite", "sqlite")
    move.fill("create table t (id integer primary key); insert into t values (1), (2)", "delete from t where id = 2")
    home.settings("retention: {report_days: 30}")
    move.validate("old", force=True)
    move.validate("again", recheck="old")
    os.utime(home.root / "data" / "migrations" / "old" / "run.json", (0, time.time() - 40 * 86_400))

    assert prune_files(home.project, dry_run=False)["report_days"].kept == {"have a recheck that is kept": 1}
