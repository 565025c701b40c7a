"""What `Platform.ingest` and `Platform.validate` return."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from platform_assets.api.errors import plain_errors
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.wording import listed

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadResult:
    """What became of one file. These are the fields of `ingest --format json`."""

    file: str
    source: str | None
    status: str  # loaded, rejected, duplicate, unmatched or waiting
    load_id: int | None
    rows_read: int
    rows_invalid: int
    inserted: int
    updated: int
    deleted: int
    message: str | None


class IncompleteIngest(CouldNotRun):
    """Some source could not load. `results` has what became of the other files, which have left the inbox."""

    def __init__(self, errors: Sequence[str], results: list[LoadResult]) -> None:
        others = [f"Of the other files: {listed([f'{each.file} is {each.status}' for each in results])}."]
        super().__init__("\n".join([*errors, *others] if results else errors))
        self.results = results


@dataclass(frozen=True)
class ValidationResult:
    """A finished or paused validation. Every other field of its JSON report is an attribute too."""

    run_id: str
    overall_status: str
    go_live_blocked: bool
    verdict: str
    exit_code: int  # What `validate` would exit with.
    report: Mapping[str, Any] = field(repr=False)
    _uncompared: Sequence[str] = field(repr=False)
    _read_differences: Callable[[str | None], Iterable[Sequence[str | None]]] = field(repr=False)

    def __getattr__(self, name: str) -> Any:
        report = self.__dict__.get("report", {})
        if name not in report:
            raise AttributeError(f"A validation's report has no field {name}.")
        return report[name]

    def differences(self, table: str | None = None) -> "pl.DataFrame":
        """Every missing, extra or duplicated row and every changed cell, of one table or all. All columns are text.

        An empty frame means that the rows were compared and are equal. If some were not compared, it raises.
        """
        import polars as pl

        from platform_assets.services.migration.validate import DIFFERENCE_COLUMNS

        with plain_errors():
            rows = list(self._read_differences(table))
        uncompared = [name for name in self._uncompared if table in (None, name)]
        if uncompared:
            message = f"This run did not compare the rows of {listed(uncompared)}. Its report says why."
            if not rows:
                raise CouldNotRun(message)
            log.warning("%s", message)
        return pl.DataFrame(rows, dict.fromkeys(DIFFERENCE_COLUMNS, pl.String), orient="row")
