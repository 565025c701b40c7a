"""Works out a table's rows from the bronze files of the loads that stand, and so takes a load back."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion import dlq_changes
from platform_assets.ingestion.keys import KEY, key_text
from platform_assets.ingestion.load_log import Load
from platform_assets.ingestion.validation.rows import LINE
from platform_assets.ingestion.validation.storable import dtype_of
from platform_assets.storage.parquet import BRONZE_FORMAT, require_format, scan
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session


def bronze_rows(data: Path, load: Load, table: Table) -> pl.LazyFrame:
    """A load's rows in the shape that the table has today."""
    require_format(path := data / str(load.bronze_path), BRONZE_FORMAT)
    rows = scan(path)
    stored = {name.lower(): pl.col(name) for name in rows.collect_schema()}
    missing = [column.name for column in table.columns if column.name.lower() not in stored]
    if missing and (dropped := stored.keys() - {name.lower() for name in [*table.names, LINE]}):
        raise ConfigError(
            f"Load {load.load_id} has the column {min(dropped)} and not {missing[0]}, which may be its new name. "
            "Nothing was undone. Send a file with the right values instead."
        )
    return rows.select(stored.get(c.name.lower(), pl.lit(None)).cast(dtype_of(c)).alias(c.name) for c in table.columns)


def is_all_in_bronze(log: Sequence[Load], grain: str | None) -> bool:
    """False if the table has had rows from before its first load, or under another grain. `log` is the source's own."""
    applied = [load for load in log if load.status in ("loaded", "undone")]
    return not applied[0].rows_before and all(load.grain == grain for load in applied if load.status == "loaded")


def latest_rows(
    session: Session, loads: Sequence[Load], table: Table, data: Path, scratch: Path, wanted: pl.DataFrame | None = None
) -> tuple[list[Path], pl.DataFrame]:
    """Files with the rows that these loads leave for the `wanted` keys, or else for all, and those rows' keys."""
    nothing = pl.DataFrame(schema={column.name: dtype_of(column) for column in table.columns})
    nothing.write_parquet(first := scratch / "none.parquet")
    key, parts = list(table.key), [first]
    no_keys = taken = nothing.select(table.keys.names)
    # From the newest load back, each row is taken from the first that has it.
    for load in reversed(loads):
        rows = bronze_rows(data, load, table).join(taken.lazy(), on=key, how="anti")
        parts.append(scratch / f"{load.load_id}.parquet")
        (rows if wanted is None else rows.join(wanted.lazy(), on=key, how="semi")).sink_parquet(parts[-1])
        taken = pl.concat([taken, scan(parts[-1]).select(no_keys.columns).collect()])
        if load.replaced:
            # An older row outlived this load only if the load's own version of it went to the DLQ.
            spared = dlq_changes.bad_rows_of(session, load).collect()
            older = [
                bronze_rows(data, each, table.keys) for each in loads if len(spared) and each.load_id < load.load_id
            ]
            candidates = pl.concat([no_keys.lazy(), *older]) if wanted is None else wanted.lazy()
            wanted = candidates.filter(key_text(table).is_in(spared[KEY].implode())).unique().collect()
        if wanted is not None and (wanted := wanted.join(taken, on=key, how="anti")).is_empty():
            break
    return parts, taken


def take_out(session: Session, undone: Load, log: Sequence[Load], data: Path, scratch: Path) -> tuple[int, int]:
    """Returns how many rows were restored and how many deleted. `log` is the source's own."""
    if not (columns := session.columns(undone.source)):
        return 0, 0
    table = Table(undone.source, tuple(columns), tuple(str(undone.grain).split(", ")))
    if not is_all_in_bronze(log, undone.grain):
        raise ConfigError(
            f"Table {table.name} has had rows that bronze cannot give back: from before its first load, or under "
            "another grain. Nothing was undone. Send a file with the right values instead."
        )
    standing = [load for load in log if load.status == "loaded" and load.load_id != undone.load_id]
    own = bronze_rows(data, undone, table).select(table.keys.names)
    # A replacement may have deleted any row.
    parts, taken = latest_rows(session, standing, table, data, scratch, None if undone.replaced else own.collect())
    own.join(taken.lazy(), on=list(table.key), how="anti").sink_parquet(gone := scratch / "gone.parquet")
    with session.stage(table.keys, [gone]) as stage:
        which = f"{session.quote(table.name)} where not {session.absent(table, [stage])}"
        deleted = session.count(which)
        session.execute(f"delete from {which}")
    with session.stage(table, parts) as stage:
        return sum(session.merge(table, stage)), deleted
