"""The loader's result, lock and intent records. They are apart from `loader`, whose libraries are slow to import."""

from dataclasses import dataclass, field

from platform_assets.ingestion.load.load_log import Load

# The state store's topic for intent records. Its name is stored, so it cannot change.
IN_FLIGHT = "load under way"


@dataclass
class Outcome:
    loads: list[Load] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # Why some files are still waiting.
    waiting: list[Load] = field(default_factory=list)  # Files that are still being written, or are behind one.


def source_lock(source: str) -> str:
    return f"source-{source.lower()}"
