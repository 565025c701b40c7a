"""A notification, and the error for a send that fails."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Notification:
    channel: Literal["email", "webhook"]
    subject: str
    text: str
    to: tuple[str, ...] = ()  # For an email. The data team is added in copy, or gets it alone if this is empty.
    attachment: Attachment | None = None  # For an email.


class NotSent(Exception):
    """The message holds no secret. If only some addresses failed, `missed` may work later and `gone` never will."""

    def __init__(self, cause: str, missed: tuple[str, ...] = (), gone: tuple[str, ...] = ()) -> None:
        super().__init__(cause)
        self.missed, self.gone = missed, gone
