"""Adds a load's bad rows to the DLQ, and decides which earlier ones it resolves."""

from pathlib import Path

import polars as pl

from platform_assets.ingestion.dlq import OPEN, RESOLVED
from platform_assets.ingestion.keys import KEY, key_text
from platform_assets.ingestion.load_log import Load, same_name
from platform_assets.ingestion.staging import BAD_SCHEMA
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session

_BAD = Table("bad", tuple(column for column in OPEN.columns if column.name in BAD_SCHEMA), ("file_row_number",))
_IDS = Table("ids", tuple(column for column in OPEN.columns if column.name in OPEN.key), OPEN.key)
_EARLIER = pl.Schema(
    {
        "load_id": pl.Int64(),
        "file_row_number": pl.Int64(),
        KEY: pl.String(),
        "record_hash": pl.String(),
        "file": pl.String(),
    }
)


def add(session: Session, load: Load, bad: Path) -> None:
    with session.stage(_BAD, [bad]) as stage:
        session.execute(
            f"insert into {OPEN.name} (load_id, source, source_filename, failed_at, {session.names(_BAD.names)}) "
            f"select ?, ?, ?, ?, {session.names(_BAD.names)} from {stage}",
            [load.load_id, load.source, load.source_filename, load.finished_at],
        )


def resolve(
    session: Session, load: Load, table: Table, rows: Path | None, bad: pl.LazyFrame | None, scratch: Path
) -> int:
    """Closes the earlier open rows that this load answers. `rows` are its good rows, if it loaded."""
    found = session.execute(
        f"select load_id, file_row_number, {KEY}, record_hash, source_filename from {OPEN.name} "
        "where source = ? and load_id < ?",
        [load.source, load.load_id],
    )
    if not found:
        return 0
    earlier = pl.LazyFrame([(*row[:4], same_name(row[4])) for row in found], _EARLIER, orient="row")
    same_file = earlier.filter(pl.col("file") == same_name(load.source_filename))
    answered = []
    if rows:
        keys = pl.scan_parquet(rows, glob=False, hive_partitioning=False).select(key_text(table))
        answered.append(earlier.join(keys.join(earlier, on=KEY, how="semi"), on=KEY, how="semi"))
        # No good row can be matched to a row without a grain, but its file has now been corrected.
        answered.append(same_file.filter(pl.col(KEY).is_null()))
    if bad is not None:
        # A row that fails again takes the place of its earlier entry.
        answered.append(earlier.join(bad, on="record_hash", how="semi"))
        answered.append(same_file.join(bad, on=KEY, how="semi"))
    if not answered:
        return 0
    ids = pl.concat(answered).select(OPEN.key).unique().collect(engine="streaming")
    if len(ids):
        ids.write_parquet(scratch / "resolved.parquet")
        with session.stage(_IDS, [scratch / "resolved.parquet"]) as stage:
            close(
                session,
                load.load_id,
                f"exists (select 1 from {stage} s where {session.same_key(_IDS, 's', OPEN.name)})",
            )
    return len(ids)


def close(session: Session, by: int, which: str) -> None:
    columns = session.names(OPEN.names)
    session.execute(
        f"insert into {RESOLVED.name} ({columns}, resolved_by) select {columns}, {by} from {OPEN.name} where {which}"
    )
    session.execute(f"delete from {OPEN.name} where {which}")


def reopen(session: Session, which: str) -> None:
    columns = session.names(OPEN.names)
    session.execute(f"insert into {OPEN.name} ({columns}) select {columns} from {RESOLVED.name} where {which}")
    session.execute(f"delete from {RESOLVED.name} where {which}")


def bad_rows_of(session: Session, load: Load) -> pl.LazyFrame:
    """The keys and hashes of a load's bad rows, open or not."""
    both = " union all ".join(f"select {KEY}, record_hash from {t.name} where load_id = ?" for t in (OPEN, RESOLVED))
    rows = session.execute(both, [load.load_id] * 2)
    return pl.LazyFrame(rows, {KEY: pl.String(), "record_hash": pl.String()}, orient="row")
