"""What silver and gold ask of an engine. Each query is given as DuckDB spells it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from platform_assets.metrics.loads import LoadLog

# Silver's files are split by this, so that a late event rewrites little.
WEEK = "cast(date_trunc('week', coalesce(release_date, order_date)) as date)"
UNTOUCHED = "not exists (select 1 from touched where touched.purchase_id = replaced.purchase_id)"


class Engine(Protocol):
    def view(self, name: str, select: str) -> None: ...

    def cache(self, name: str, select: str) -> None:
        """A view that is computed once."""

    def share(self, *names: str) -> None:
        """Offers these small tables of the lake's own connection."""

    def files(self, name: str, paths: Sequence[Path]) -> None:
        """A view of these files of silver."""

    def events(self, name: str, feed: str, bronze_paths: Sequence[str]) -> None: ...

    def events_with(self, name: str, feed: str, bronze_paths: Sequence[str], column: str, among: str) -> None:
        """A view of just the events whose `column` has a value that it also has in the view `among`."""

    def update_index(self, log: LoadLog, full_refresh: bool) -> None:
        """Comes before a build, with the loads that there are."""

    def chunks(self, log: LoadLog, scratch: Path) -> Iterator[None]:
        """Offers each feed under its name, a part at a time. A part has every event that its purchases need."""

    def rows(self, select: str) -> list[dict[str, Any]]: ...

    def write(self, select: str, scratch: Path) -> list[Path]:
        """Writes rows of silver to temp_files on this machine, each in a folder named `week=<its Monday>`."""

    def rewrite(self, weeks: Mapping[str, Sequence[Path]], scratch: Path) -> list[Path]:
        """The same for the rows of `fresh`, with those of each week's old files that are not in `touched`."""
