"""What `Platform.ingest` and `Platform.validate` return."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class LoadResult:
    """What became of one file. These are the fields of `ingest --format json`."""

    file: str
    source: str | None
    status: str  # loaded, rejected, duplicate or unmatched
    load_id: int | None
    rows_read: int
    rows_invalid: int
    inserted: int
    updated: int
    deleted: int
    message: str | None


@dataclass(frozen=True)
class ValidationResult:
    """A finished or paused validation. Every other field of its JSON report is an attribute too."""

    run_id: str
    overall_status: str
    go_live_blocked: bool
    verdict: str
    exit_code: int  # What `validate` would exit with.
    report: Mapping[str, Any] = field(repr=False)
    _columns: Sequence[str] = field(repr=False)
    _read_differences: Callable[[str | None], Iterable[Sequence[str | None]]] = field(repr=False)

    def __getattr__(self, name: str) -> Any:
        report = self.__dict__.get("report", {})
        if name not in report:
            raise AttributeError(f"A validation's report has no field {name}.")
        return report[name]

    def differences(self, table: str | None = None) -> "pl.DataFrame":
        """Every missing, extra or duplicated row and every changed cell, of one table or all. All columns are text."""
        import polars as pl

        return pl.DataFrame(list(self._read_differences(table)), dict.fromkeys(self._columns, pl.String), orient="row")
