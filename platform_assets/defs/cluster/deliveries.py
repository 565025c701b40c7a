"""Gives the step of a worker that died to another, soon, and not for ever."""

import json
import logging
import threading
import time
from contextlib import suppress
from typing import Any

import dagster as dg
from celery import Celery, Task
from celery.worker.state import reserved_requests
from dagster._grpc.types import ExecuteStepArgs
from dagster._serdes import unpack_value
from kombu.transport.redis import Channel
from redis import RedisError

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.state import shared_state
from platform_assets.services.broker import LEASE_SECONDS

log = logging.getLogger(__name__)

MOST_DELIVERIES = 3


def renew_leases(app: Celery) -> None:
    """Celery sends a step out again once it is older than the visibility timeout, even while it runs.

    A timeout that outlasted every step would leave a dead worker's step for hours. So it is short, and a living
    worker keeps its steps young. That takes a thread: Celery's timers stop while it waits for steps at shutdown.
    """

    def renew() -> None:
        while True:
            time.sleep(LEASE_SECONDS / 5)
            try:
                taken = {each.message.delivery_tag: time.time() for each in reserved_requests.copy()}
                if taken:
                    app.backend.client.zadd(Channel.unacked_index_key, taken, xx=True)
            except RedisError as error:
                log.warning("Redis cannot be told that this worker is alive (%s).", type(error).__name__)
            except RuntimeError:  # A step came or went while they were listed.
                continue

    threading.Thread(target=renew, name="leases", daemon=True).start()


class StepTask(Task):  # type: ignore[misc]
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """When a worker's connection to Redis breaks, its step is sent again though it still runs. So each copy takes a lock."""
        task_id, state = self.request.id, shared_state(Project.open())
        assert state
        with state.lock(f"step {task_id}", lambda: None):
            done = f"done-{task_id}"
            events = self.backend.client.get(done)
            if events:
                return json.loads(events)
            self._admit(task_id, kwargs)
            events = self.run(*args, **kwargs)
            with suppress(RedisError):  # Celery stores the result too, and waits for Redis to do so.
                self.backend.client.set(done, json.dumps(events), ex=3600)
            return events

    def _admit(self, task_id: str, kwargs: dict[str, Any]) -> None:
        step = unpack_value(kwargs["execute_step_args_packed"], as_type=ExecuteStepArgs)
        name = f"The step {', '.join(step.step_keys_to_execute or ())}"
        key = f"deliveries-{task_id}"
        deliveries = self.backend.client.pipeline().incr(key).expire(key, 86400).execute()[0]
        # One that takes more memory than a worker has would otherwise kill them all, one after the other.
        if deliveries > MOST_DELIVERIES:
            raise CouldNotRun(f"{name} lost its worker {MOST_DELIVERIES} times. Check the workers' memory.")
        assert step.instance_ref
        with dg.DagsterInstance.from_ref(step.instance_ref) as instance:
            run = instance.get_run_by_id(step.run_id)
            # Only the workers that were up at the time have heard that a run was cancelled.
            if run and (run.is_finished or run.status == dg.DagsterRunStatus.CANCELING):
                raise CouldNotRun(f"{name} was not started, since its run has been stopped.")
            if run and deliveries > 1:
                instance.report_engine_event(f"{name} lost its worker, and starts again.", run)
