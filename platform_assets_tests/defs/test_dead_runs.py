"""A run whose process dies is failed and its work is taken up again. A run that is alive is left alone."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

import dagster as dg
import pytest

from platform_assets.defs.dead_runs import MESSAGE, end_dead_runs
from platform_assets.defs.launch import open_launcher
from platform_assets.services import run_locks
from platform_assets.services.ingest import find_files
from platform_assets.services.load_first import load_first
from platform_assets.services.sources import sources_of
from platform_assets.storage.locks import local_lock
from platform_assets_tests import warm
from platform_assets_tests.daemon import Daemon
from platform_assets_tests.home import HEADER, extra, item, purchase

ROW = "1,Ana,1,2026-01-25\n"


@pytest.fixture
def daemon(home):
    home.settings("ingest: {quiet_seconds: 0}")
    home.source()
    with open_launcher(home.project) as launcher:
        yield Daemon(launcher)


def until(condition):
    deadline = time.monotonic() + 200
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


@contextmanager
def killed_at_the_end(home, instance, lock, command):
    """Yields the id of a run that waits for the lock."""

    def waiting_run():
        runs = instance.get_run_ids(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))
        return next((run for run in runs if any("Waiting for" in e.user_message for e in instance.all_logs(run))), None)

    variables = home.environment | {"DAGSTER_HOME": str(home.project.dagster_home)}
    with local_lock(home.project.work, lock), subprocess.Popen(command, cwd=home.root, env=variables) as process:
        try:
            yield until(waiting_run)
        finally:
            process.kill()
            process.wait()
            until(lambda: list(run_locks.abandoned(home.project)))


def failure_of(instance, run_id):
    return [entry.message for entry in instance.all_logs(run_id, of_type=dg.DagsterEventType.RUN_FAILURE)]


def test_the_file_of_a_killed_run_is_taken_at_the_next_tick(home, daemon):
    home.drop(HEADER + ROW)
    (first,) = daemon.tick("files_in_inbox").run_requests
    command = ["dagster", "job", "execute", "-m", "platform_assets.definitions", "-j", "ingest_files"]
    command += ["--tags", json.dumps({"dagster/run_key": first.run_key})]
    with killed_at_the_end(home, daemon.instance, "source-t", command) as run_id:
        assert daemon.tick("files_in_inbox").skip_message == "An ingest run is under way."
        assert not daemon.instance.get_run_by_id(run_id).is_finished

    assert daemon.settle() == [("ingest_files", True)]
    assert (failure_of(daemon.instance, run_id), home.rows(columns="name")) == ([MESSAGE], ["Ana"])


def test_the_next_command_fails_the_run_of_a_killed_one(home, daemon):
    home.feed([purchase(1)], [extra(1)], [item(1)])
    with killed_at_the_end(home, daemon.instance, "gmv", [warm.executable(), "gmv", "build"]) as run_id:
        end_dead_runs(home.project, daemon.instance)
        assert not daemon.instance.get_run_by_id(run_id).is_finished

    home.drop(HEADER + ROW)
    home.run("ingest")
    assert failure_of(daemon.instance, run_id) == [MESSAGE]
    assert list((home.project.work / "runs").iterdir()) == []


def test_a_command_that_dies_between_its_load_and_its_run_still_shows(home, daemon):
    home.drop(HEADER + ROW, "t1.csv")
    home.drop("no,such,columns\n1,2,3\n", "t2.csv")
    lock = load_first(home.project, find_files(home.project, sources_of(home.project)), False, None, None).lock
    assert daemon.tick("silver_on_arrival").skip_message == "A run is under way."
    assert daemon.instance.get_runs() == []

    lock.release()
    daemon.tick("files_in_inbox")
    (run,) = daemon.instance.get_runs()
    assert (run.job_name, run.is_failure, {load.run_id for load in home.log()}) == ("ingest_files", True, {run.run_id})
    assert daemon.instance.get_latest_materialization_event(dg.AssetKey(["warehouse", "t"]))
    accepted = dg.AssetCheckKey(dg.AssetKey(["bronze", "t"]), "files_accepted")
    assert not daemon.instance.get_latest_asset_check_evaluation_record(accepted).evaluation.passed


def test_a_cluster_s_machine_judges_only_its_own_runs(home, monkeypatch):
    home.variables(STATE_DATABASE_URL="postgresql://localhost/unused")
    run_locks.hold(home.project, "a-run").release()
    assert [dead.run_id for dead in run_locks.abandoned(home.project)] == ["a-run"]
    monkeypatch.setattr(socket, "gethostname", lambda: "another")
    assert list(run_locks.abandoned(home.project)) == []
