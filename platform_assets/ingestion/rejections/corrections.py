"""Whether a file corrects the rejected files of its name, or is only the next delivery under that name."""

import json
from dataclasses import replace

import polars as pl

from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.dlq.grain_keys import KEY, key_text
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load, same_name
from platform_assets.ingestion.rejections import unresolved
from platform_assets.ingestion.rejections.evidence import FileEvidence
from platform_assets.ingestion.rejections.messages import how_to_resolve
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.ingestion.staging.stage import Staged
from platform_assets.storage.parquet import scan
from platform_assets.warehouse.session import Session

# How much of a rejected file's keys the log keeps. This fits a text column of every warehouse.
MOST_KEYS, MOST_KEY_CHARACTERS = 2_000, 30_000


def examine(session: Session, source: Source, staged: Staged, load: Load) -> tuple[FileEvidence, list[str]]:
    """What the log is to keep of this loaded or rejected file, and notes for its message."""
    needs_proof = _name_repeats(session, source, load)
    evidence = FileEvidence(corrects=[] if needs_proof else None)
    if load.status == "rejected":
        evidence = _with_keys(evidence, source, staged)
        return evidence, [how_to_resolve(load.load_id, name_repeats=True)] if needs_proof else []

    if not load_log.has_rejected_namesake(session, load.source, load.source_filename):
        return evidence, []

    corrected, notes = [], []
    for rejected in unresolved.rejections_of(session, load.source):
        is_namesake = same_name(rejected.source_filename) == same_name(load.source_filename)
        if not is_namesake or rejected.content_sha256 == load.content_sha256:
            continue
        known = FileEvidence.from_json(rejected.evidence)
        missing = _missing_keys(source, staged, known.keys)
        if needs_proof and not _is_correction(source, known, missing):
            notes.append(_still_rejected(rejected, missing))
        else:
            corrected.append(rejected.load_id)
            notes += _not_covered(rejected, load, known, missing)
    return FileEvidence(corrects=corrected if needs_proof else None), notes


def _name_repeats(session: Session, source: Source, load: Load) -> bool:
    """Whether other deliveries come under this file's name."""
    if exported_from(load.source_filename):
        return False
    if source.replace_by:
        return source.same_name != "replace"
    if source.changes:
        return bool(load_log.active_namesakes(session, load.source, load.source_filename))
    return source.same_name == "append"


def _is_correction(source: Source, known: FileEvidence, missing: list[str]) -> bool:
    if source.replace_by:
        return bool(known.keys) and not known.has_more_keys and not missing
    if source.changes:  # A correction may drop or change some events, but the next delivery has none of them.
        return not known.keys or len(missing) < len(known.keys)
    return False  # Appended rows have no key, and equal rows may be new ones.


def _keys(source: Source, staged: Staged) -> pl.LazyFrame:
    """Of good rows and bad ones. A key that could not be read is null."""
    keys = [scan(staged.rows).select(key_text(row_identity(source)))]
    if staged.rows_invalid:
        keys.append(scan(staged.bad).select(KEY))
    return pl.concat(keys)


def _with_keys(evidence: FileEvidence, source: Source, staged: Staged) -> FileEvidence:
    if not staged.is_read_whole or not row_identity(source).key or source.full_replacement:
        return evidence
    keys = _keys(source, staged)
    lowest = keys.drop_nulls().unique().sort(KEY).head(MOST_KEYS + 1).collect(engine="streaming")[KEY]
    kept = lowest.filter(lowest.str.len_bytes().cum_sum() <= MOST_KEY_CHARACTERS).head(MOST_KEYS).to_list()
    without_key = scan(staged.bad).select(pl.col(KEY).null_count()).collect().item() if staged.rows_invalid else 0
    return replace(evidence, keys=kept, has_more_keys=len(kept) < len(lowest), rows_without_key=without_key)


def _missing_keys(source: Source, staged: Staged, keys: list[str]) -> list[str]:
    if not keys or not row_identity(source).key:
        return keys
    found = set(_keys(source, staged).filter(pl.col(KEY).is_in(keys)).unique().collect(engine="streaming")[KEY])
    return [key for key in keys if key not in found]


def _format_keys(keys: list[str]) -> str:
    return listed([" ".join(f"{name}={value}" for name, value in json.loads(key).items()) for key in keys], 3)


def _still_rejected(rejected: Load, missing: list[str]) -> str:
    reason = (
        f"this file has no row for {_format_keys(missing)}" if missing else "nothing shows that this file corrects it"
    )
    return (
        f"Load {rejected.load_id}, of the same name, still stands rejected: {reason}. "
        f"Once its rows have loaded, or if they are not wanted, dismiss it with `loads undo {rejected.load_id}`."
    )


def _not_covered(rejected: Load, load: Load, known: FileEvidence, missing: list[str]) -> list[str]:
    gaps = []
    if missing:
        gaps.append(f"This file has no row for {_format_keys(missing)}, which that one had.")
    if not known.keys:
        gaps.append("The rows of the two files were not compared.")
    elif known.has_more_keys:
        gaps.append(f"Only {len(known.keys):,} of that file's keys were compared.")
    if known.keys and known.rows_without_key:
        gaps.append(f"{counted(known.rows_without_key, 'row')} of that file had no readable key to compare.")
    if not gaps and rejected.rows_read <= load.rows_read:
        return []
    taken = (
        f"It takes the place of load {rejected.load_id}, which was rejected with {counted(rejected.rows_read, 'row')}."
    )
    return [" ".join([taken, *gaps])]
