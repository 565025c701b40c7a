"""What CELERY_BROKER_URL asks of the rest of a setup, and when a worker turns a step down."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import dagster as dg
import pytest
from celery import Celery
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.test_utils import create_run_for_test
from dagster._grpc.types import ExecuteStepArgs
from dagster._serdes import pack_value

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.defs.build import standalone_definitions
from platform_assets.defs.cluster.deliveries import MOST_DELIVERIES, StepTask
from platform_assets.defs.cluster.executor import execution_of
from platform_assets.services import broker
from platform_assets_tests.servers import PASSWORD, free_port

FOLDERS = ("LAKE_PATH", "DIRECTORY_PATH", "ARCHIVE_PATH", "DUPLICATE_FILES_PATH")


@pytest.fixture
def whole(home, tmp_path):
    """Nothing listens at its addresses."""
    place = f"127.0.0.1:{free_port()}"
    home.variables(**dict.fromkeys(("STATE_DATABASE_URL", "DATABASE_URL"), f"postgresql://{place}/db"))
    home.variables(CELERY_BROKER_URL=f"redis://{place}", **{name: tmp_path / name for name in FOLDERS})
    return home


def test_half_a_setup_is_refused_with_what_to_set(whole):
    whole.variables(STATE_DATABASE_URL="", LAKE_PATH="lake", ARCHIVE_PATH="")
    with pytest.raises(
        ConfigError, match=r"Set STATE_DATABASE_URL to a PostgreSQL .*; LAKE_PATH, ARCHIVE_PATH to a URL"
    ):
        standalone_definitions(whole.project)


def test_a_run_that_no_worker_could_find_is_refused(whole, tmp_path):
    with (
        dg.DagsterInstance.local_temp(str(tmp_path)) as instance,
        pytest.raises(ConfigError, match="storage: postgres"),
    ):
        execution_of(whole.project).executor.executor_creation_fn(SimpleNamespace(instance=instance))


@pytest.mark.parametrize("url", ["redis://:{}/x@127.0.0.1", "redis://127.0.0.1?password={}", "amqp://u:{}@127.0.0.1"])
def test_a_url_that_celery_would_misread_or_print_is_refused(home, url):
    home.variables(CELERY_BROKER_URL=url.format(PASSWORD))
    with pytest.raises(ConfigError, match="is not like redis://") as caught:
        broker.celery_settings(home.project)
    assert PASSWORD not in str(caught.value)


def test_one_machine_needs_neither_celery_nor_postgresql(home):
    code = "import sys, platform_assets.definitions; print({'celery', 'redis', 'psycopg'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=home.root, text=True) == "set()\n"


@pytest.fixture
def worker(running, tmp_path, monkeypatch):
    """Gives a run, and a function that delivers its step under a task's id, with some work in place of Dagster's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STATE_DATABASE_URL", running("postgresql").new_database())
    url = running("redis").new_database()
    (task := StepTask()).bind(Celery(broker=url, backend=url, set_as_current=False))
    repository = ReconstructableRepository.for_module("platform_assets.definitions", "defs")
    origin = repository.get_reconstructable_job("ingest_files").get_python_origin()
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        run = create_run_for_test(instance, status=dg.DagsterRunStatus.STARTED)
        step = pack_value(ExecuteStepArgs(origin, run.run_id, ["s"], instance.get_ref()))

        def deliver(task_id, work):
            task.run = lambda **_: work()
            task.push_request(id=task_id)
            return task(execute_step_args_packed=step)

        yield SimpleNamespace(deliver=deliver, cancel=lambda: instance.report_run_canceled(run))


def test_a_step_is_turned_down_once_it_has_killed_its_workers_or_its_run_is_over(worker):
    for _ in range(MOST_DELIVERIES):
        with pytest.raises(SystemExit):
            worker.deliver("first", sys.exit)
    with pytest.raises(CouldNotRun, match="lost its worker 3 times"):
        worker.deliver("first", list)
    worker.cancel()
    with pytest.raises(CouldNotRun, match="its run has been stopped"):
        worker.deliver("second", list)


def test_a_step_that_is_sent_again_while_it_runs_is_done_once(worker):
    done = []

    def work():
        time.sleep(0.5)
        done.append("an event")
        return done

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(worker.deliver, ["same"] * 2, [work] * 2)) == [["an event"]] * 2
