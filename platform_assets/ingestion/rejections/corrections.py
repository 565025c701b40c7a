"""Decides whether a file corrects the rejected files of its name, or is only the next delivery under that name."""

from dataclasses import replace

import polars as pl

from platform_assets.ingestion.dlq.grain_keys import KEY, key_text
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.namesakes import active_namesakes, has_rejected_namesake, normalized_name
from platform_assets.ingestion.rejections import messages, unresolved
from platform_assets.ingestion.rejections.evidence import FileEvidence
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Session

# The limits on how many of a rejected file's keys the log stores. They fit a text column of every warehouse.
MAX_KEYS, MAX_KEY_CHARACTERS = 2_000, 30_000


def examine(session: Session, source: Source, staged: Staged, load: Load) -> tuple[FileEvidence, list[str]]:
    """Returns the evidence to log for this loaded or rejected file, and notes for its message."""
    if isinstance(source, DatabaseSource):  # The pull after a rejected one reads every row, and so corrects it.
        if load.status == "rejected":
            return FileEvidence(), [messages.PULL_AGAIN]
        return FileEvidence(is_snapshot=staged.is_snapshot), []
    needs_proof = _name_repeats(session, source, load)
    evidence = FileEvidence(corrects=[] if needs_proof else None)
    if load.status == "rejected":
        evidence = _with_keys(evidence, source, staged)
        return evidence, [messages.how_to_resolve(load.load_id, name_repeats=True)] if needs_proof else []

    if not has_rejected_namesake(session, load.source, load.source_filename):
        return evidence, []

    corrected, notes = [], []
    for rejected in unresolved.rejections_of(session, load.source):
        is_namesake = normalized_name(rejected.source_filename) == normalized_name(load.source_filename)
        if not is_namesake or rejected.content_sha256 == load.content_sha256:
            continue
        known = FileEvidence.from_json(rejected.evidence)
        missing = _missing_keys(source, staged, known.keys)
        if needs_proof and not _is_correction(source, known, missing):
            notes.append(messages.still_rejected(rejected.load_id, missing))
        else:
            corrected.append(rejected.load_id)
            caveats = messages.correction_caveats(known, missing)
            if caveats or rejected.rows_read > load.rows_read:
                notes.append(messages.replaces_rejected(rejected.load_id, rejected.rows_read, caveats))
    return FileEvidence(corrects=corrected if needs_proof else None), notes


def _name_repeats(session: Session, source: Source, load: Load) -> bool:
    """Whether other deliveries come under this file's name."""
    if exported_from(load.source_filename):
        return False
    if source.replace_by:
        return source.same_name != "replace"
    if source.changes:
        return bool(active_namesakes(session, load.source, load.source_filename))
    return source.same_name == "append"


def _is_correction(source: Source, known: FileEvidence, missing: list[str]) -> bool:
    if source.replace_by:
        return bool(known.keys) and not known.has_more_keys and not missing
    if source.changes:  # A correction may drop or change some events, but the next delivery has none of them.
        return not known.keys or len(missing) < len(known.keys)
    return False  # Appended rows have no key, and equal rows may be new ones.


def _keys(source: Source, staged: Staged) -> pl.LazyFrame:
    """Returns the keys of both good and bad rows. A key that could not be read is null."""
    keys = [scan(staged.rows).select(key_text(row_identity(source)))]
    if staged.rows_invalid:
        keys.append(scan(staged.bad).select(KEY))
    return pl.concat(keys)


def _with_keys(evidence: FileEvidence, source: Source, staged: Staged) -> FileEvidence:
    if not staged.is_read_whole or not row_identity(source).key or source.full_replacement:
        return evidence
    keys = _keys(source, staged)
    lowest = keys.drop_nulls().unique().sort(KEY).head(MAX_KEYS + 1).collect(engine="streaming")[KEY]
    stored = lowest.filter(lowest.str.len_bytes().cum_sum() <= MAX_KEY_CHARACTERS).head(MAX_KEYS).to_list()
    without_key = scan(staged.bad).select(pl.col(KEY).null_count()).collect().item() if staged.rows_invalid else 0
    return replace(evidence, keys=stored, has_more_keys=len(stored) < len(lowest), rows_without_key=without_key)


def _missing_keys(source: Source, staged: Staged, keys: list[str]) -> list[str]:
    if not keys or not row_identity(source).key:
        return keys
    found = set(_keys(source, staged).filter(pl.col(KEY).is_in(keys)).unique().collect(engine="streaming")[KEY])
    return [key for key in keys if key not in found]
