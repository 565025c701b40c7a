"""What the load log says about a metric's sources, and whether bronze agrees with it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.wording import counted
from platform_assets.metrics.lake import Lake


@dataclass(frozen=True)
class SourceLoad:
    load_id: int
    source: str
    file: str
    bronze_path: str  # Under the data folder. Empty for a rejected file.
    rows: int  # In its bronze file.
    loaded_at: datetime | None = None
    deletes: int = 0
    # How to answer a rejected file, or why an archived one could not be checked.
    advice: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class LoadLog:
    active: tuple[SourceLoad, ...] = ()
    undone: tuple[SourceLoad, ...] = ()
    rejected: tuple[SourceLoad, ...] = ()  # And not yet corrected or dismissed.
    in_flight: tuple[str, ...] = field(default=(), compare=False, repr=False)  # Bronze paths about to be committed.
    # Their files have changed since they were archived and are yet to load again, or could not be checked.
    changed: tuple[SourceLoad, ...] = ()

    @property
    def bronze_paths(self) -> list[str]:
        return [load.bronze_path for load in self.active]

    @cached_property
    def by_id(self) -> dict[int, SourceLoad]:
        """Every load that has a bronze file."""
        return {load.load_id: load for load in (*self.active, *self.undone)}


def source_of(bronze_path: str) -> str:
    return bronze_path.split("/", 2)[1]


def stored_bronze(lake: Lake, sources: Iterable[str]) -> set[str]:
    return {name for source in sources for name in lake.files.names(f"bronze/{source}") if name.endswith(".parquet")}


def _content(path: str) -> tuple[str, str]:
    return source_of(path), path.rpartition("/")[2]


def refuse_losses(lake: Lake, stored: set[str], log: LoadLog) -> None:
    """Stops a build when bronze and the load log disagree, since either way rows would leave the figures."""
    known = {_content(load.bronze_path) for load in log.by_id.values()}
    unknown = sorted(path for path in stored - {*log.in_flight} if _content(path) not in known)
    if unknown:
        raise CouldNotRun(
            f"Bronze holds {counted(len(unknown), 'load')} that the load log does not know, such as "
            f"{unknown[0]}. If the warehouse was lost or DATABASE_URL has changed, "
            "restore it. Ingesting the archive again keeps the figures, "
            "but not the means to explain or rebuild earlier versions. To go on without them, move them out of bronze."
        )
    # For a lake in a store, the local copy would hide the loss until it too was gone.
    for path in sorted({*log.bronze_paths} - stored):
        if path not in lake.files.names(path.rpartition("/")[0]):  # It may have come since the listing.
            message = (
                f"The lake could not be read: {lake.files.location}/{path} is missing. "
                "Restore it, or ingest its file again from the archive."
            )
            if (lake.data / path).exists():
                message += f" There is a copy in {lake.data}."
            raise CouldNotRun(message)
