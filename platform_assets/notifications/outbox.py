"""Notifications wait in the state store until they are sent.

Delivery is at least once: a crash just after a send can repeat a notification, but none is lost.
"""

import base64
import logging
import time
from dataclasses import asdict, replace
from typing import Any

from platform_assets.core.config.deployment import Webhook, read_variables
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.retries import backoff_seconds
from platform_assets.core.secrets.variables import Variables
from platform_assets.core.state import StateStore
from platform_assets.notifications import email
from platform_assets.notifications.notification import Attachment, Notification, NotSent
from platform_assets.storage.locks import distributed_lock

log = logging.getLogger(__name__)

LOCK = "outbox"
LONGEST_RETRY_SECONDS = 3600

_TOPIC = "outbox"
_ATTACHMENT_FORMAT = 1


def _send(project: Project, notification: Notification, only: tuple[str, ...]) -> None:
    try:
        if notification.channel == "email":
            email.send(email.settings_of(project), notification, only)
        else:
            from platform_assets.notifications import webhook  # Its HTTP client is slow to import.

            webhook.send(read_variables(Webhook, project.variables), notification)
    except CouldNotRun as error:
        raise NotSent(str(error).rstrip(".")) from None


def put(state: StateStore, key: str, notification: Notification) -> None:
    """Queues a notification. Putting the same key again while it waits replaces it."""
    notice = asdict(notification)
    attachment = notice.pop("attachment")
    entry = {"notice": notice, "tries": 0, "retry_at": 0, "only": []}
    if attachment:  # Beside the notice, whose keys an earlier release must know.
        content = base64.b64encode(attachment["content"]).decode()
        entry["attachment"] = attachment | {"content": content, "format": _ATTACHMENT_FORMAT}
    state.write(_TOPIC, key, entry)


def _notification_of(entry: dict[str, Any]) -> Notification:
    notification, stored = Notification(**entry["notice"]), entry.get("attachment")
    if not stored:
        return notification
    attachment = Attachment(stored["name"], stored["media_type"], base64.b64decode(stored["content"]))
    return replace(notification, attachment=attachment)


def flush(state: StateStore, project: Project, seconds: float = 30) -> list[str]:
    """Sends what is due, for about `seconds`, and returns why any notification is still waiting.

    A failed send raises nothing.
    """
    variables = project.variables
    with distributed_lock(project, LOCK):
        deadline, down = time.monotonic() + seconds, set()
        for key, entry in sorted(state.read(_TOPIC).items(), key=lambda each: (each[1]["tries"], each[0])):
            notification = _notification_of(entry)
            if entry["retry_at"] > time.time() or notification.channel in down or time.monotonic() > deadline:
                continue
            try:
                _send(project, notification, tuple(entry["only"]))
            except NotSent as error:
                if error.gone:
                    _report_undeliverable(state, variables, key, notification, error.gone)
                    if not error.missed:
                        state.write(_TOPIC, key, None)
                        continue
                _schedule_retry(state, key, entry, notification, error)
                if not error.missed:
                    down.add(notification.channel)  # The others would each wait out the same timeout.
            else:
                state.write(_TOPIC, key, None)
        return waiting(state)


def _report_undeliverable(
    state: StateStore, variables: Variables, key: str, notification: Notification, addresses: tuple[str, ...]
) -> None:
    report = Notification(
        "webhook", f'The email "{notification.subject}" cannot be delivered', f"No mailbox for {', '.join(addresses)}."
    )
    log.warning("%s. %s", report.subject, report.text)
    if variables.is_set("WEBHOOK_URL"):
        put(state, f"{key} undelivered", report)


def _schedule_retry(
    state: StateStore, key: str, entry: dict[str, Any], notification: Notification, error: NotSent
) -> None:
    cause = f'The {notification.channel} "{notification.subject}" was not sent ({error}), and will be tried again.'
    log.warning("%s", cause)
    retry = {
        "tries": entry["tries"] + 1,
        "retry_at": time.time() + backoff_seconds(entry["tries"], LONGEST_RETRY_SECONDS),
        "cause": cause,
        "only": error.missed or entry["only"],
    }
    state.write(_TOPIC, key, entry | retry)


def waiting(state: StateStore) -> list[str]:
    """Returns the reason that each unsent notification is waiting."""
    return [entry.get("cause", "A notification is queued.") for entry in state.read(_TOPIC).values()]
