"""DuckDB handles 2,048 rows at a time however wide they are, so rows with very large cells need other settings."""

from collections.abc import Sequence
from pathlib import Path

MEMORY_LIMIT_MB = 400  # DuckDB spills to disk past this, so a load's memory does not follow the size of its file.

_VECTOR_ROWS = 2048
_WIDE_VECTOR_MB = 64
_COPIES_IN_A_MERGE = 6

# The commit then goes straight to the database file. The write-ahead log would take two more copies in memory.
SKIP_LOG = "set auto_checkpoint_skip_wal_threshold = 0; set wal_autocheckpoint = '1B'"


def wide_vector_mb(files: Sequence[Path]) -> int:
    """How large DuckDB's vectors of these Parquet files are, or 0 if their rows are ordinary."""
    largest = max(map(_vector_mb, files), default=0)
    return largest if largest >= _WIDE_VECTOR_MB else 0


def room_to_merge(vector_mb: int) -> str:
    """A vector cannot spill, so a merge would fail under the usual limit."""
    return f"set memory_limit = '{MEMORY_LIMIT_MB + _COPIES_IN_A_MERGE * vector_mb}MB'"


def _vector_mb(file: Path) -> int:
    if file.stat().st_size < 2**20:
        return 0
    import pyarrow.parquet as pq

    footer = pq.read_metadata(file)
    size = sum(footer.row_group(at).total_byte_size for at in range(footer.num_row_groups))
    return int(size * _VECTOR_ROWS // max(footer.num_rows, _VECTOR_ROWS)) >> 20
