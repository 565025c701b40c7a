"""What a worker loads: `celery --app platform_assets.defs.cluster.worker worker`, in the project's folder."""

import sys

from celery.signals import worker_ready
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.defs.cluster.deliveries import StepTask, renew_leases
from platform_assets.defs.cluster.executor import celery_executor
from platform_assets.services import broker

__all__ = ["app"]

try:
    _project = Project.open()
    if not _project.variables.is_set(broker.VARIABLE):
        raise ConfigError(f"A worker takes its steps from Redis. Set {broker.VARIABLE}.")
    broker.require_all_shared(_project)
    app = make_app(celery_executor(_project).app_args())
except CouldNotRun as error:
    print(error, file=sys.stderr)
    sys.exit(4)

create_task(app, base=StepTask)
worker_ready.connect(lambda **_: renew_leases(app), weak=False)
