"""The protocol that both state stores implement."""

from typing import Any, Protocol

FORMAT = 1
VARIABLE = "STATE_DATABASE_URL"


class StateStore(Protocol):
    """JSON values by topic and key. Threads can share one."""

    def read(self, topic: str) -> dict[str, Any]: ...

    def write(self, topic: str, key: str, value: dict[str, Any] | None) -> None:
        """Sets one value, and returns once it is durable. None deletes the key."""
