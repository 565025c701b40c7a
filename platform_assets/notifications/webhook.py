"""Posts a notification to a Slack-compatible incoming webhook."""

import html

import requests
from requests.adapters import HTTPAdapter, Retry

from platform_assets.core.config.deployment import Webhook
from platform_assets.core.wording import printable
from platform_assets.notifications.notification import Notification, NotSent

TIMEOUT_SECONDS = 15
MAX_CHARACTERS = 3500  # Slack advises staying under 4,000.
_NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}  # Or a URL in a name would be fetched and shown.
# Slack takes about one post a second, and answers 429 to more. A longer wait than this is left to the caller.
_RATE_LIMIT_RETRY = Retry(
    connect=0,
    read=0,
    other=0,
    status=2,
    status_forcelist=[429],
    allowed_methods=["POST"],
    backoff_factor=1,
    retry_after_max=5,
    raise_on_status=False,
)


def send(hook: Webhook, notification: Notification) -> None:
    if not hook.webhook_url:
        raise NotSent("set WEBHOOK_URL")
    text = f"{printable(notification.subject)}\n{notification.text}"
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}... The run's log in Dagster has the rest."
    # Slack reads <...> as a link or a mention unless these three characters are escaped.
    body = {"text": html.escape(text, quote=False), "mrkdwn": False, **_NO_PREVIEWS}
    try:
        url = hook.webhook_url.get_secret_value()
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=_RATE_LIMIT_RETRY))
            response = session.post(url, json=body, timeout=TIMEOUT_SECONDS, allow_redirects=False)
    except (requests.RequestException, ValueError) as error:
        raise NotSent(type(error).__name__) from None  # Its text holds the URL, which is the secret.
    if not 200 <= response.status_code < 300:
        raise NotSent(f"it answered {response.status_code}")
