"""A config's `notifications`: the Slack webhook, and the severities that it is notified of."""

from typing import TYPE_CHECKING

from pydantic import SecretStr, field_validator

from platform_assets.migration.config.parts import Part
from platform_assets.migration.findings import Severity

if TYPE_CHECKING:
    pass


class Notifications(Part):
    slack_webhook: SecretStr | None = None
    alert_on: tuple[Severity, ...] = ("HIGH", "MEDIUM")

    @field_validator("alert_on", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        severities = [given] if isinstance(given, str) else given
        return [str(each).upper() for each in severities] if isinstance(severities, list) else given
