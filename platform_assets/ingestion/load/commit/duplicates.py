"""Recognizes a file whose content has already loaded, and restores a lost bronze file from it."""

from dataclasses import replace

from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.session import Session


def original_of(session: Session, source: Source, content_sha256: str) -> Load | None:
    """Returns the active load that this content would repeat."""
    return mode_of(source).original_of(session, source, content_sha256)


def is_skipped(load: Load, original: Load, force: bool) -> bool:
    """`force` loads a duplicate, but a step that restarts on another worker must not force a file in twice."""
    is_restart = original.run_id == load.run_id and original.source_filename == load.source_filename
    return is_restart or not force


def as_duplicate(lake: LakeFiles, load: Load, original: Load, staged: Staged | None) -> Load:
    """Marks the load as a duplicate. If the original has lost its bronze file, this restores it."""
    if staged and _has_same_counts(original, staged) and has_lost_bronze(lake, original):
        lake.put(staged.rows, str(original.bronze_path))
        message = (
            f"Load {original.load_id} had lost its bronze file, which {load.source_filename} has restored. "
            "Its rows are as the source reads them today."
        )
    else:
        message = (
            f"{load.source_filename} has the same content as {original.source_filename} (load {original.load_id}), "
            "so nothing was loaded. To load it again, use `ingest --force`."
        )
    return replace(load, status="duplicate", message=message, finished_at=load_log.now())


def has_lost_bronze(lake: LakeFiles, load: Load) -> bool:
    folder = str(load.bronze_path).rpartition("/")[0]
    return load.bronze_path not in lake.names(folder)


def _has_same_counts(original: Load, staged: Staged) -> bool:
    """Whether the file still gives the rows that it gave then, as far as their counts show."""
    if staged.rejection:
        return False
    return staged.rows_read == original.rows_read and staged.rows_invalid == original.rows_invalid
