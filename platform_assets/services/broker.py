"""What a run and the workers agree on: the broker, Celery's settings, and all else that must be shared."""

import re
from pathlib import Path
from typing import Any

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project

VARIABLE = "CELERY_BROKER_URL"
# A step goes to another worker once its own has not renewed it for this long.
LEASE_SECONDS = 15

_DATABASES = {"STATE_DATABASE_URL": "a PostgreSQL database", "DATABASE_URL": "a warehouse on a server"}
_FOLDERS = ("LAKE_PATH", "DIRECTORY_PATH", "ARCHIVE_PATH", "DUPLICATE_FILES_PATH")
_URL = r"rediss?://([^\s:/?#@\[\]]*:[^\s/?#@\[\]]*@)?([\w.-]+|\[[\da-f:]+\])(:\d+)?(/\d*)?(\?(?!.*password)[^\s@]*)?"


def require_all_shared(project: Project) -> None:
    """With a default left in place, each worker would keep a part of the work on its own disk."""

    def is_own(name: str) -> bool:
        if not project.variables.is_set(name):
            return True
        place = project.variables.plain.get(name)  # A secret is not fetched for this.
        return place is not None and "://" not in place and not Path(place).is_absolute()

    wanted = [f"{name} to {what}" for name, what in _DATABASES.items() if not project.variables.is_set(name)]
    folders = list(filter(is_own, _FOLDERS))
    if folders:
        wanted.append(f"{', '.join(folders)} to a URL such as s3://bucket/folder, or to a share's whole path")
    if wanted:
        raise ConfigError(
            f"{VARIABLE} is set, so steps run on workers that share no disk. Set {'; '.join(wanted)}. "
            f"For one machine, unset {VARIABLE}."
        )


def celery_settings(project: Project) -> dict[str, Any]:
    # Celery would quote in its errors the part of a password that it took for a port.
    url = project.variables[VARIABLE]
    if not re.fullmatch(_URL, url):
        raise ConfigError(
            f"{VARIABLE} is not like redis://:password@host:6379/0. In a password, write @ as %40 and / as %2F."
        )
    return {
        "broker": url,
        "backend": url,
        "config_source": {
            # These two outrank the process's own CELERY_BROKER_URL, which may hold just the name of a secret.
            "broker_read_url": url,
            "broker_write_url": url,
            # By default a step leaves the queue as it starts, and the run of one whose worker died waits for ever.
            "task_acks_late": True,
            "task_reject_on_worker_lost": True,
            "broker_transport_options": {
                "visibility_timeout": LEASE_SECONDS,
                "unacked_restore_interval": 2,
                "unacked_restore_throttle": 1,
                "unacked_mutex_expire": LEASE_SECONDS,
                "socket_keepalive": True,
                "max_retries": 5,
            },
            "broker_connection_retry_on_startup": True,
            "broker_connection_max_retries": None,
            "worker_cancel_long_running_tasks_on_connection_loss": False,
            "result_backend_always_retry": True,
            "result_expires": 3600,  # A result is the step's events, which are in Dagster's storage too.
            "worker_redirect_stdouts": False,  # Or each line of Dagster's would show as a warning.
            "worker_max_memory_per_child": 2**20,  # In kB. A process that has grown past it is replaced between steps.
        },
    }
