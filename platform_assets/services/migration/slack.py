"""Posts a validation's end to the Slack webhook that its config names."""

import logging

from pydantic import SecretStr
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from platform_assets.core.config.deployment import Webhook
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.migration.reports import report, slack_message
from platform_assets.migration.run.record import Run
from platform_assets.notifications import webhook
from platform_assets.notifications.notification import Notification, NotSent

log = logging.getLogger(__name__)

ATTEMPTS = 3


def notify(project: Project, run: Run) -> None:
    """Not through the outbox, which would have to store the webhook's URL. A failure changes nothing about the run."""
    from platform_assets.migration.run.validation import config_of

    try:
        wanted = config_of(project, run.request).notifications
        text = slack_message.alert(run, wanted.alert_on)
        if wanted.slack_webhook and text:
            _post(
                wanted.slack_webhook,
                Notification("webhook", f"{run.status}: {run.run_id}. {report.verdict(run)}", text),
            )
    except (CouldNotRun, NotSent) as error:
        log.warning("Slack was not told of this run: %s", error)


def _post(url: SecretStr, notification: Notification) -> None:
    with_retries = Retrying(
        retry=retry_if_exception_type(NotSent),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(0.5),
        reraise=True,
    )
    with_retries(webhook.send, Webhook.model_validate({"WEBHOOK_URL": url}), notification)
