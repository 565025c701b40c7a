"""Compares the validated rows of a pull with what its earlier loads leave, and stages only the difference."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.queries import identifier, read_parquet, row_digest
from platform_assets.core.wording import counted
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.replay.bronze import equal, names
from platform_assets.ingestion.load.replay.planner import TableReplay
from platform_assets.ingestion.readers.database.reader import PULLED_POSITION
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.hidden_columns import DELETED, LINE, POSITION
from platform_assets.ingestion.staging.file_columns import FileColumns
from platform_assets.ingestion.staging.staged import Staged
from platform_assets.storage.parquet import scan

_BATCH_ROWS = 20_000


def erased_field(replay: TableReplay, absent: Sequence[str], active: Sequence[Load], pending: Load) -> str | None:
    """Returns a field whose stored values would be emptied or defaulted, because the origin has lost its column."""
    recorded = [load.file_columns for load in active if load.file_columns]
    supplied = FileColumns.from_json(recorded[-1]).fields if recorded else []
    for name in absent:
        filled = f"where {identifier(name)} is not null limit 1"
        if not replay.count(f"from ({replay.current(active)}) {filled}"):
            continue
        pulled = f"from ({replay.bronze([pending]).rows()})"
        if name in supplied or (replay.count(f"{pulled} limit 1") and not replay.count(f"{pulled} {filled}")):
            return name
    return None


def changed_rows(
    replay: TableReplay, source: DatabaseSource, read: Staged, active: Sequence[Load], pending: Load
) -> Staged:
    """`pending` has the rows of `read` as its bronze file. Only a snapshot can show that a row is gone."""
    if read.is_snapshot:
        digests = _stored_digests(replay, source, active)
    else:
        digests = _digests(replay, replay.current(active, replay.keys_of([pending])))
    stored = read_parquet([replay.write(digests)])
    found = read_parquet([replay.write(_digests(replay, replay.bronze([pending]).rows()))])
    lines = replay.write(f"select n.{LINE} from {found} n anti join {stored} o on n._digest = o._digest")
    gone, notes = None, list(read.notes)
    if read.is_snapshot:
        unknown = _unidentified_rows(replay, source, read, stored)
        if unknown:
            notes.append(f"Nothing was deleted, since {counted(unknown, 'bad row')} could be any row of the table.")
        else:
            same_key = equal(source.grain, "o", "n")
            missing = f"select {names(source.grain, 'o.')} from {stored} o anti join {found} n on {same_key}"
            if read.rows_invalid:  # A row that goes to the DLQ is in the origin, so it is not missing.
                missing += f" anti join {read_parquet([read.bad_keys])} b on {equal(source.grain, 'o', 'b')}"
            gone = replay.write(missing)

    changed = replace(read, scratch=read.scratch / "changed", notes=notes)
    changed.scratch.mkdir()
    if read.rows_invalid:
        shutil.copyfile(read.bad, changed.bad)
        shutil.copyfile(read.bad_keys, changed.bad_keys)
    _write_events(read, scan(lines).collect()[LINE], gone, changed.rows)
    changed.deletes = pq.read_metadata(gone).num_rows if gone else 0
    changed.rows_read = pq.read_metadata(changed.rows).num_rows + read.rows_invalid
    return changed


def _digests(replay: TableReplay, rows: str) -> str:
    """Joining keys and digests keeps the wide columns out of memory."""
    digest = f"cast(cast({row_digest(replay.rules.names)} as bit) as blob)"  # Parquet would round so large a number.
    return f"select {names(replay.rules.grain)}, {digest} as _digest, {LINE} from ({rows})"


def _stored_digests(replay: TableReplay, source: DatabaseSource, active: Sequence[Load]) -> str:
    """One pull has most of the rows, each once. Only the keys that other loads have need their events ranked."""
    if any(load.source_filename != source.load_name for load in active):
        return _digests(replay, replay.current(active))
    largest = max(active, key=lambda load: load.rows_read)
    keys = replay.keys_of([load for load in active if load is not largest])
    untouched = (
        f"select e.* from ({replay.bronze([largest]).rows()}) e "
        f"anti join {read_parquet([keys])} k on {equal(source.grain, 'e', 'k')} where not {DELETED}"
    )
    return f"{_digests(replay, untouched)} union all {_digests(replay, replay.current(active, keys))}"


def _unidentified_rows(replay: TableReplay, source: DatabaseSource, read: Staged, stored: str) -> int:
    if not read.rows_invalid or not source.source_model.__pydantic_decorators__.model_validators:
        return read.rows_unidentified
    # A model validator may rewrite the grain, and a bad row has not been through it.
    unknown = f"from {read_parquet([read.bad_keys])} b anti join {stored} o on {equal(source.grain, 'o', 'b')}"
    return read.rows_unidentified + replay.count(unknown)


def _write_events(read: Staged, lines: pl.Series, gone: Path | None, target: Path) -> None:
    """Writes the rows on these lines, then a delete for each key that is gone, on lines past the last."""
    is_changed = pl.repeat(False, read.rows_read + 1, eager=True).scatter(lines, True)
    with pq.ParquetFile(read.rows) as rows, pq.ParquetWriter(target, rows.schema_arrow) as writer:
        schema = rows.schema_arrow
        for batch in rows.iter_batches(_BATCH_ROWS) if len(lines) else ():
            kept = batch.filter(is_changed.gather(pl.Series(batch[LINE])).to_arrow())
            if len(kept):
                writer.write_batch(kept)
        if gone is None:
            return
        line = read.rows_read + 1
        with pq.ParquetFile(gone) as keys:
            for batch in keys.iter_batches(_BATCH_ROWS):
                writer.write_table(_deletes(batch, line, schema))
                line += len(batch)


def _deletes(keys: pa.RecordBatch, first_line: int, schema: pa.Schema) -> pa.Table:
    given = {
        **dict(zip(keys.schema.names, keys.columns, strict=True)),
        LINE: pa.array(range(first_line, first_line + len(keys))),
        DELETED: pa.repeat(True, len(keys)),
        POSITION: pa.repeat(PULLED_POSITION, len(keys)),
    }
    columns = [given.get(field.name, pa.nulls(len(keys))).cast(field.type) for field in schema]
    return pa.table(columns, schema=schema)
