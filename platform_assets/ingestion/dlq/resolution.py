"""Adds a load's bad rows to the DLQ, and decides which earlier ones it resolves."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from platform_assets.ingestion.dlq import appended_rows, bad_events
from platform_assets.ingestion.dlq.dead_letters import OPEN, RESOLVED, open_or_resolved
from platform_assets.ingestion.dlq.grain_keys import KEY, key_text
from platform_assets.ingestion.dlq.records import BAD_SCHEMA
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.log_schema import LOG
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.load.namesakes import normalized_name
from platform_assets.ingestion.rejections.evidence import FileEvidence
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session

FEW_ROWS = 500  # Twice this many parameters suit every database.

_BAD = Table("bad", tuple(column for column in OPEN.columns if column.name in BAD_SCHEMA), ("file_row_number",))
_EARLIER = dict.fromkeys(OPEN.key, pl.Int64) | dict.fromkeys((KEY, "record_hash", "file", "status"), pl.String)


def add(session: Session, load: Load, bad: Path) -> None:
    with session.stage(_BAD, [bad]) as stage:
        session.execute(
            f"insert into {OPEN.name} (load_id, source, source_filename, failed_at, {session.names(_BAD.names)}) "
            f"select ?, ?, ?, ?, {session.names(_BAD.names)} from {stage}",
            [load.load_id, load.source, load.source_filename, load.finished_at],
        )


def resolve(
    session: Session,
    source: Source,
    load: Load,
    rows: pl.LazyFrame | None,
    bad: pl.LazyFrame | None,
    scratch: Path,
    dlq_ids: Sequence[tuple[int, int]] = (),
) -> int:
    """Closes the earlier open rows that this load resolves. `rows` are its good rows, if it loaded."""
    if not session.count(f"{OPEN.name} where source = ?", [load.source]):
        return 0
    if source.grain:
        ids = _resolved_ids(session, source, load, rows, bad, dlq_ids)
    else:
        ids = appended_rows.resolved_ids(session, source, load, rows, bad)
    if len(ids):
        ids.write_parquet(scratch / "resolved.parquet")
        with session.stage(OPEN.keys, [scratch / "resolved.parquet"]) as stage:
            close(session, load.load_id, f"not {session.absent(OPEN, [stage])}")
    return len(ids)


def _resolved_ids(
    session: Session,
    source: Source,
    load: Load,
    rows: pl.LazyFrame | None,
    bad: pl.LazyFrame | None,
    dlq_ids: Sequence[tuple[int, int]],
) -> pl.DataFrame:
    is_small = load.rows_read <= FEW_ROWS and not (load.replaced or dlq_ids or source.changes)
    test, values = _candidates(source, rows, bad) if is_small else ("1 = 1", [])
    found = session.execute(
        f"select d.load_id, file_row_number, {KEY}, record_hash, d.source_filename, status from {OPEN.name} d "
        f"join {LOG.name} l on l.load_id = d.load_id where d.source = ? and d.load_id < ? and ({test})",
        [load.source, load.load_id, *values],
    )
    if not found:
        return pl.DataFrame()
    earlier = pl.LazyFrame(
        [(*first, normalized_name(file), status) for *first, file, status in found], _EARLIER, orient="row"
    )
    same_file = earlier.filter(pl.col("file") == normalized_name(load.source_filename))
    # A replacement is the whole table: an earlier bad row is in it again, good or bad, or is gone.
    is_whole_table = load.replaced or FileEvidence.from_json(load.evidence).is_snapshot
    resolved = [earlier if is_whole_table else earlier.clear()]
    if rows is not None:
        keys = rows.select(key_text(row_identity(source)))
        resolved.append(earlier.join(keys.join(earlier, on=KEY, how="semi"), on=KEY, how="semi"))
        if source.changes:
            open_keys = [row[2] for row in found if row[2]]
            resolved.append(earlier.filter(pl.col(KEY).is_in(bad_events.outranked_keys(source, open_keys, rows))))
        # No good row can be matched to a row without a grain, but its file has now been corrected.
        # Events may come under one name in every delivery, so there this holds only for a file that was rejected.
        corrected = same_file.filter(status="rejected") if mode_of(source).has_events else same_file
        corrects = FileEvidence.from_json(load.evidence).corrects
        if corrects is not None:
            corrected = corrected.filter(pl.col("load_id").is_in(corrects))
        resolved.append(corrected.filter(pl.col(KEY).is_null()))
    if bad is not None:
        # A row that fails again takes the place of its earlier DLQ row.
        resolved.append(earlier.join(bad, on="record_hash", how="semi"))
        resolved.append((earlier if dlq_ids else same_file).join(bad, on=KEY, how="semi"))
    if dlq_ids:
        exported = pl.LazyFrame(dlq_ids, dict.fromkeys(OPEN.key, pl.Int64), orient="row")
        resolved.append(earlier.join(exported, on=OPEN.key, how="semi"))
    return pl.concat(resolved).select(OPEN.key).unique().collect(engine="streaming")


def _candidates(source: Source, rows: pl.LazyFrame | None, bad: pl.LazyFrame | None) -> tuple[str, list[str]]:
    """Returns a SQL filter for the open rows that these few rows could resolve, so the others are not fetched."""
    keys = [] if rows is None else rows.select(key_text(row_identity(source))).collect()[KEY].to_list()
    hashes = []
    if bad is not None:
        failed = bad.select(KEY, "record_hash").collect()
        keys += failed[KEY].drop_nulls().to_list()
        hashes = failed["record_hash"].to_list()
    lists = {KEY: keys, "record_hash": hashes}
    tests = [f"{name} in ({', '.join('?' * len(values))})" for name, values in lists.items() if values]
    return " or ".join([f"{KEY} is null", *tests]), keys + hashes


def close(session: Session, by: int, which: str, parameters: Sequence[object] = ()) -> None:
    columns = session.names(OPEN.names)
    session.execute(
        f"insert into {RESOLVED.name} ({columns}, resolved_by) select {columns}, {by} from {OPEN.name} where {which}",
        parameters,
    )
    session.execute(f"delete from {OPEN.name} where {which}", parameters)


def reopen(session: Session, which: str) -> None:
    columns = session.names(OPEN.names)
    session.execute(f"insert into {OPEN.name} ({columns}) select {columns} from {RESOLVED.name} where {which}")
    session.execute(f"delete from {RESOLVED.name} where {which}")


def bad_rows_of(session: Session, load: Load) -> pl.LazyFrame:
    """Returns what `resolve` needs of a load's bad rows, open or not."""
    columns = (KEY, "record_hash", "resend_data")
    rows = open_or_resolved(session, ", ".join(columns), "load_id = ?", [load.load_id])
    return pl.LazyFrame(rows, dict.fromkeys(columns, pl.String), orient="row")
