"""The result of staging a file: its counts, its messages and the paths of its rows."""

from dataclasses import dataclass, field
from pathlib import Path

from platform_assets.ingestion.cdc.origins import Origin
from platform_assets.ingestion.staging.file_columns import FileColumns


@dataclass
class Staged:
    scratch: Path
    rows_read: int = 0
    rows_invalid: int = 0
    deletes: int = 0  # The number of valid events that are deletes.
    rows_unidentified: int = 0  # The number of bad rows whose grain is unknown or unreliable.
    error_messages: list[str] = field(default_factory=list)  # These describe the first few bad rows.
    notes: list[str] = field(default_factory=list)
    # For a DLQ export, this has the load and line of each bad row that it corrects. Otherwise it is None.
    dlq_ids: list[tuple[int, int]] | None = None
    dlq_id_by_line: dict[int, tuple[int, int]] = field(default_factory=dict)
    columns: FileColumns = field(default_factory=FileColumns)
    origins: set[Origin] = field(default_factory=set)  # Where the file's Debezium events came from.
    may_hold_nul: bool = True  # False if no text of the valid rows has a NUL character.
    is_read_whole: bool = False
    is_snapshot: bool = False  # Whether a pull read all of its origin's rows, and so has all of the bad ones.
    rejection: str | None = None
    seconds: float = 0

    @property
    def is_export(self) -> bool:
        return self.dlq_ids is not None

    @property
    def rows(self) -> Path:
        return self.scratch / "rows.parquet"

    @property
    def bad(self) -> Path:
        return self.scratch / "bad.parquet"

    @property
    def bad_keys(self) -> Path:
        """The grain and line of the bad rows whose grain is reliably known."""
        return self.scratch / "bad_keys.parquet"
