"""The shortcuts that keep Dagster's cost down change nothing that a user sees."""

import subprocess
import sys
from types import SimpleNamespace

import dagster as dg

from platform_assets.defs import idle
from platform_assets.defs.instance import open_instance, storage_override
from platform_assets.defs.launch import open_launcher
from platform_assets.defs.metrics import automation
from platform_assets.services.load_first import MAX_FILES
from platform_assets_tests.daemon import Daemon
from platform_assets_tests.home import HEADER, extra, item, purchase

ROW = "1,Ana,1,2026-01-25\n"


def test_a_small_file_s_result_comes_before_dagster_is_imported(home):
    home.source()
    home.drop(HEADER + ROW)
    command = [sys.executable, "-X", "importtime", "-m", "platform_assets", "ingest"]
    output = subprocess.check_output(command, cwd=home.root, stderr=subprocess.STDOUT, text=True)
    before, after = output.split("t.csv")
    assert (" dagster" in before, " sqlalchemy" in before, " dagster" in after) == (False, False, True)


def test_a_run_that_is_recorded_afterwards_is_like_one_that_loads(home):
    home.source()
    shown = []
    for files in (1, MAX_FILES):
        for number in range(files):
            home.drop(f"{HEADER}{files}{number},Ana,1,2026-01-25\n", f"t{files}_{number}.csv")
        home.drop(f"no,such,columns\n1,2,{files}\n", f"t{files}_bad.csv")
        home.run("ingest", exits=1)
        with open_instance(home.project) as instance:
            run = instance.get_run_by_id(home.log()[-1].run_id)
            events = [entry.dagster_event_type for entry in instance.all_logs(run.run_id) if entry.dagster_event]
        assert run.tags["platform_assets/outcome"] == f"{files} loaded, 1 rejected"
        shown.append((run.job_name, run.status, run.run_config, run.asset_selection, sorted(run.tags), events))
    assert shown[0] == shown[1]


def test_idle_sensors_look_less_often_and_miss_nothing(home, monkeypatch):
    clock, looks, read_log = SimpleNamespace(now=0), [], automation.read_load_log
    monkeypatch.setattr(idle, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(automation, "read_load_log", lambda *a, **k: looks.append(clock.now) or read_log(*a, **k))
    home.settings("ingest: {quiet_seconds: 0}")
    home.source()
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.load(HEADER + ROW)
    with open_launcher(home.project) as launcher:
        launcher.build_silver()
        daemon = Daemon(launcher)

        def requests(name, at):
            clock.now = at
            return len(daemon.tick(name).run_requests)

        for clock.now in (0, 25, 30, 50, 55, 60):
            assert daemon.tick("silver_on_arrival").skip_message == "Silver is up to date."
        assert looks == [0, 25, 55]
        home.feed([purchase(2)])
        assert requests("silver_on_arrival", 65) == 1

        assert [requests("files_in_inbox", at) for at in (100, 130)] == [0, 0]
        home.write("data/archive/t.csv", HEADER + ROW + "2,Bia,1,2026-01-25\n")
        assert [requests("files_in_inbox", at) for at in (135, 160)] == [0, 1]


def test_dev_s_storage_and_a_command_read_each_other_s_runs(home):
    one = dg.asset(lambda: None, name="one")
    with open_instance(home.project) as command:
        folder = home.project.dagster_home
        overrides = storage_override(folder, "platform_assets.defs.dev.storage", "SharedSqliteStorage")
        with dg.DagsterInstance.local_temp(str(folder), overrides=overrides) as dev:
            for writer, reader in ((dev, command), (command, dev)):
                run_id = dg.materialize([one], instance=writer).run_id
                assert reader.get_run_by_id(run_id).is_success
                assert reader.get_latest_materialization_event(one.key).run_id == run_id
                assert reader.all_logs(run_id)[-1].dagster_event.is_job_success
