"""What the rest of the product asks of a state store."""

from typing import Any, Protocol

FORMAT = 1
VARIABLE = "STATE_DATABASE_URL"


class StateStore(Protocol):
    """JSON values by topic and key. Threads can share one."""

    def read(self, topic: str) -> dict[str, Any]: ...

    def write(self, topic: str, key: str, value: dict[str, Any] | None) -> None:
        """Sets one fact, and returns once a power cut would not lose it. None forgets it."""
