"""The deployment of deploy/compose.yaml does what one machine does, though a worker is killed in the middle of a load."""

import re
import shutil
import threading
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

import dagster as dg
import pytest

from platform_assets.defs.launch import open_launcher
from platform_assets.services.broker import LEASE_SECONDS
from platform_assets.services.folders import lake_files
from platform_assets_tests.cluster.composed import OURS, SERVICES, Composed
from platform_assets_tests.home import HEADER, Home, extra, item, purchase
from platform_assets_tests.moves import Move
from platform_assets_tests.servers import PASSWORD
from platform_assets_tests.stores import S3

TABLES = "abc"  # More than one worker takes at a time.
# The sensors publish through yesterday, so the days of the events are moved to the last few.
DAY_0 = datetime.now(UTC).date() - timedelta(days=15)


def write_project(home, running):
    home.settings(f"ingest: {{quiet_seconds: 0}}\ngmv: {{start_date: {DAY_0 + timedelta(10)}}}")
    home.source(options="validation_error_threshold=0.5")
    move = Move(home, running, "postgresql", "postgresql")
    move.configure(f"validation_mode: live_sync\ntables: [{', '.join(f'{{name: {name}, pk: id}}' for name in TABLES)}]")
    table = "create table {0} (id int primary key, v text); insert into {0} select n, n from generate_series(1, 500) n"
    move.fill("; ".join(map(table.format, TABLES)), "delete from a where id = 500; delete from c where id = 500")
    return move.config


def drop_files(home):
    home.drop(f"{HEADER}1,a,1.00,2026-01-01\n2,b,2.00,2026-01-01\n", "t1.csv")
    home.drop(f"{HEADER}2,c,3.00,2026-01-01\n3,d,4.00,2026-01-01\n4,e,four,2026-01-01\n", "t2.csv")
    home.drop(f"{HEADER}3,f,5.00,2026-01-01\n", "t3.csv")
    purchases = [purchase(1), purchase(2, amount="7.25", released=11, arrived=11), purchase(3, "CANCELADA")]
    home.drop_feeds(purchases, [extra(1), extra(2, "internacional")], [item(1), item(2, value="7.25")])
    for path in sorted(home.project.inbox.iterdir()):
        path.write_text(re.sub(r"2026-01-(\d\d)", lambda day: str(DAY_0 + timedelta(int(day[1]))), path.read_text()))
    return {path.name: path.read_bytes() for path in sorted(home.project.inbox.iterdir())}


def results(home, validation):
    lake = lake_files(home.project)
    return {
        "loads": sorted((e.source_filename, e.status, e.inserted, e.updated, e.rows_invalid) for e in home.log()),
        "rows": home.rows(columns="id, name, amount, day"),
        "dlq": home.dlq_lines(),
        "bronze": sorted(name.rpartition("/")[2] for name in lake.names("bronze") if name.endswith(".parquet")),
        "gmv": home.gmv(),
        "differences": home.run("differences", validation, "--format", "csv").stdout.splitlines(),
    }


class Stall:
    """Holds the load of t2.csv between the upload of its bronze file and the warehouse's commit."""

    def __init__(self):
        self.uploads, self.since, self.over = [], None, threading.Event()

    def __call__(self, request):
        if "lake/bronze/t/" in (line := unquote(request.decode("latin-1"))):
            self.uploads += [line] * line.startswith("PUT")
            if line.startswith("GET") and len(self.uploads) == 2:
                self.since = self.since or time.monotonic()
                self.over.wait()


def workers_of(instance, run_id):
    """Each start of a step, as the step and its worker."""
    events = [entry.dagster_event for entry in instance.all_logs(run_id, dg.DagsterEventType.ENGINE_EVENT)]
    said = [(event.step_key, event.engine_event_data.metadata.get("Celery worker")) for event in events]
    return [(step, worker.value.rpartition("@")[2]) for step, worker in said if worker]


@pytest.mark.timeout(480)
def test_two_workers_get_one_machines_results_though_one_is_killed(tmp_path, running, monkeypatch, request):
    running("redis")  # The deployment starts one of its own, if there is such a program.
    write_project(project := Home(tmp_path / "project"), running)
    embedded = Home(shutil.copytree(project.root, tmp_path / "embedded"))
    files, stall = drop_files(embedded), Stall()
    request.addfinalizer(stall.over.set)

    with S3() as s3, Composed(tmp_path, project.root, s3) as cluster:
        validation = cluster.launch("validate_move")
        s3.cable.cut_at, bucket = stall, s3.bucket("platform")
        for name, content in files.items():
            bucket.write(f"inbox/{name}", content)

        embedded.ingest()
        embedded.build(first=DAY_0 + timedelta(10), last=DAY_0 + timedelta(12))
        with open_launcher(embedded.project, config := embedded.root / "migrations/move.yml") as launcher:
            expected = results(embedded, launcher.validate(config, {}).run_id)
        assert (len(expected["gmv"]), len(expected["differences"]), len(expected["bronze"])) == (2, 3, 6)

        laptop = cluster.machine("laptop")
        for name, value in cluster.variables("laptop").items():
            monkeypatch.setenv(name, value)
        instance = dg.DagsterInstance.get()

        def ended(run_id):
            cluster.until(lambda: instance.get_run_by_id(run_id).is_finished)
            failures = [entry.dagster_event for entry in instance.all_logs(run_id) if entry.is_dagster_event]
            assert instance.get_run_by_id(run_id).is_success, [each for each in failures if each.is_failure]

        ended(validation)
        tables = [worker for step, worker in workers_of(instance, validation) if ".table_" in step]
        assert (len(tables), set(tables)) == (len(TABLES), {"worker-1", "worker-2"})

        # A step that outlasts its lease stays with a worker that is alive.
        cluster.until(lambda: stall.since and time.monotonic() > stall.since + LEASE_SECONDS + 3)
        ingest = instance.get_run_ids(dg.RunsFilter(job_name="ingest_files"))[-1]
        ((_, victim),) = workers_of(instance, ingest)
        assert [load.source_filename for load in laptop.log() if load.source == "t"] == ["t1.csv"]
        cluster.kill(victim)
        stall.over.set()
        ended(ingest)
        assert sorted(worker for _, worker in workers_of(instance, ingest)) == ["worker-1", "worker-2"]

        ended(cluster.until(lambda: instance.get_run_ids(dg.RunsFilter(job_name="build_gold")))[-1])
        (record,) = [key for key in bucket.listed() if key.endswith("/run.json")]
        assert results(laptop, record.split("/")[-2]) == expected
        moved = [key for key in bucket.listed() if not key.startswith("lake/")]
        assert moved == [f"archive/{name}" for name in files]

        # A command runs its job itself, on the same instance.
        for name in list(cluster.processes):
            cluster.kill(name)
        with open_launcher(laptop.project) as launcher:
            assert launcher.build_silver().entries == 3
        assert instance.get_runs(limit=1)[0].job_name == "build_silver"

        runs = instance.get_runs()
        stored = [(run, instance.all_logs(run.run_id), instance.get_job_snapshot(run.job_snapshot_id)) for run in runs]
        assert PASSWORD not in cluster.logs() + repr(stored)


def test_our_services_share_no_volume():
    assert [name for name in OURS if "volumes" in SERVICES[name]] == []
