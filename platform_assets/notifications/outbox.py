"""Notices wait in the state store until they are sent. A crash just after a send can repeat one, and none is lost."""

import logging
import time
from dataclasses import asdict

from platform_assets.core.config.deployment import Mail, Webhook, read_variables
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.retries import backoff_seconds
from platform_assets.core.secrets.variables import Variables
from platform_assets.core.state import StateStore
from platform_assets.notifications import email
from platform_assets.notifications.notification import Notification, NotSent
from platform_assets.storage.locks import distributed_lock

log = logging.getLogger(__name__)

LOCK = "outbox"
LONGEST_RETRY_SECONDS = 3600

_TOPIC = "outbox"


def _send(variables: Variables, notice: Notification, only: tuple[str, ...]) -> None:
    try:
        if notice.channel == "email":
            email.send(read_variables(Mail, variables), notice, only)
        else:
            from platform_assets.notifications import webhook  # Its HTTP client is slow to import.

            webhook.send(read_variables(Webhook, variables), notice)
    except CouldNotRun as error:
        raise NotSent(str(error).rstrip(".")) from None


def put(state: StateStore, key: str, notice: Notification) -> None:
    """The same key, put again while it waits, is still one notice."""
    state.write(_TOPIC, key, {"notice": asdict(notice), "tries": 0, "retry_at": 0, "only": []})


def flush(state: StateStore, project: Project, seconds: float = 30) -> list[str]:
    """Sends what is due, for about `seconds`. Returns why any notice is still waiting. A failed send raises nothing."""
    variables = project.variables
    with distributed_lock(project, LOCK):
        deadline, down = time.monotonic() + seconds, set()
        for key, entry in sorted(state.read(_TOPIC).items(), key=lambda each: (each[1]["tries"], each[0])):
            notice = Notification(**entry["notice"])
            if entry["retry_at"] > time.time() or notice.channel in down or time.monotonic() > deadline:
                continue
            try:
                _send(variables, notice, tuple(entry["only"]))
            except NotSent as error:
                if error.gone:
                    lost = Notification(
                        "webhook",
                        f'The email "{notice.subject}" cannot be delivered',
                        f"No mailbox for {', '.join(error.gone)}.",
                    )
                    log.warning("%s. %s", lost.subject, lost.text)
                    if variables.is_set("WEBHOOK_URL"):
                        put(state, f"{key} undelivered", lost)
                    if not error.missed:
                        state.write(_TOPIC, key, None)
                        continue
                pause = backoff_seconds(entry["tries"], LONGEST_RETRY_SECONDS)
                cause = f'The {notice.channel} "{notice.subject}" was not sent ({error}), and will be tried again.'
                log.warning("%s", cause)
                retry = {"tries": entry["tries"] + 1, "retry_at": time.time() + pause, "cause": cause}
                state.write(_TOPIC, key, entry | retry | {"only": error.missed or entry["only"]})
                if not error.missed:
                    down.add(notice.channel)  # The others would each wait out the same timeout.
            else:
                state.write(_TOPIC, key, None)
        return waiting(state)


def waiting(state: StateStore) -> list[str]:
    """Why each unsent notice waits."""
    return [entry.get("cause", "A notice waits its turn.") for entry in state.read(_TOPIC).values()]
