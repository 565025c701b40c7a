"""What CELERY_BROKER_URL asks of the rest of a setup, and when a worker turns a step down."""

import subprocess
import sys
from types import SimpleNamespace

import dagster as dg
import pytest
from celery import Celery
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.test_utils import create_run_for_test
from dagster._grpc.types import ExecuteStepArgs
from dagster._serdes import pack_value

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.defs.build import build_definitions
from platform_assets.defs.cluster import broker
from platform_assets.defs.cluster.deliveries import MOST_DELIVERIES, Step
from platform_assets.defs.cluster.executor import execution_of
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
        build_definitions(whole.project)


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


def test_a_step_is_turned_down_once_it_has_killed_its_workers_or_its_run_is_over(running, tmp_path):
    url = running("redis").new_database()
    (task := Step()).bind(Celery(broker=url, backend=url, set_as_current=False))
    repository = ReconstructableRepository.for_module("platform_assets.definitions", "defs")
    origin = repository.get_reconstructable_job("ingest_files").get_python_origin()
    with dg.DagsterInstance.local_temp(str(tmp_path)) as instance:
        run = create_run_for_test(instance, status=dg.DagsterRunStatus.STARTED)
        step = {"execute_step_args_packed": pack_value(ExecuteStepArgs(origin, run.run_id, ["s"], instance.get_ref()))}
        for _ in range(MOST_DELIVERIES):
            task.before_start("first", (), step)
        with pytest.raises(CouldNotRun, match="lost its worker 3 times"):
            task.before_start("first", (), step)
        instance.report_run_canceled(run)
        with pytest.raises(CouldNotRun, match="its run has been stopped"):
            task.before_start("second", (), step)
