"""What others know of the loader's work. It is apart from `loader` so that they need not import its libraries."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from platform_assets.ingestion.load.load_log import Load

if TYPE_CHECKING:
    from platform_assets.core.state import StateStore

IN_FLIGHT = "load under way"


@dataclass
class Outcome:
    loads: list[Load] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # Why some files are still waiting.


def source_lock(source: str) -> str:
    return f"source-{source.lower()}"


def bronze_in_flight(state: "StateStore") -> list[str]:
    """Bronze files that the load log may not know yet."""
    return [note["bronze"] for note in state.read(IN_FLIGHT).values() if note["bronze"]]
