"""Reads and validates one file into two Parquet files, valid rows and bad rows, and touches no warehouse."""

import hashlib
import json
import logging
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet as pq

from platform_assets.core.queries import identifier, literal, read_parquet
from platform_assets.core.wording import counted, listed, quoted
from platform_assets.ingestion.inbox import Arrival
from platform_assets.ingestion.keys import KEY, key_text
from platform_assets.ingestion.problems import FileFault
from platform_assets.ingestion.readers import reader_for
from platform_assets.ingestion.sources import Feed, Source, table
from platform_assets.ingestion.validation.bad_rows import BadRow
from platform_assets.ingestion.validation.rows import LINE, RowValidator, schema_of
from platform_assets.storage.parquet import stamped

log = logging.getLogger(__name__)

BRONZE_FORMAT = 1
PROGRESS_SECONDS = 5
TOLD_PROBLEMS = 5

BAD_SCHEMA = pl.Schema(
    {
        "file_row_number": pl.Int64(),
        KEY: pl.String(),
        "record_hash": pl.String(),
        "file_record_data": pl.String(),
        "validation_errors": pl.String(),
        "resend_data": pl.String(),
    }
)


@dataclass
class Staged:
    rows: Path
    bad: Path
    rows_read: int = 0
    rows_invalid: int = 0
    rows_unidentified: int = 0  # Bad rows whose grain is not known for sure.
    problems: list[str] = field(default_factory=list)  # The first few, worded.
    notes: list[str] = field(default_factory=list)
    rejection: str | None = None
    seconds: float = 0


def stage(source: Source, arrival: Arrival, content_sha256: str, scratch: Path) -> Staged:
    started = time.monotonic()
    staged = Staged(scratch / "rows.parquet", scratch / "bad.parquet")
    reader = reader_for(source, arrival.path)
    validator = RowValidator(source, reader)
    schema = stamped(
        schema_of(source).to_frame().to_arrow().schema, BRONZE_FORMAT, file=arrival.name, sha256=content_sha256
    )
    reported = started
    try:
        with (
            pq.ParquetWriter(staged.rows, schema, use_dictionary=False) as rows,
            pq.ParquetWriter(staged.bad, BAD_SCHEMA.to_frame().to_arrow().schema) as bad_rows,
            closing(reader.batches()) as batches,
        ):
            for batch in batches:
                valid, bad = validator.split(batch)
                rows.write_table(valid.to_arrow().cast(schema))
                if bad:
                    bad_rows.write_table(_dlq_rows(source, bad).to_arrow())
                staged.rows_read += len(batch.lines)
                staged.rows_invalid += len(bad)
                staged.rows_unidentified += sum(row.damaged or row.key is None for row in bad)
                for row in bad[: max(0, TOLD_PROBLEMS - len(staged.problems))]:
                    staged.problems += [
                        each.told(arrival.name, f"{reader.unit} {row.line}") for each in row.problems[:3]
                    ]
                if time.monotonic() - reported > PROGRESS_SECONDS:
                    reported = time.monotonic()
                    log.info(
                        "%s: %s read, %s bad.", arrival.name, counted(staged.rows_read, "row"), staged.rows_invalid
                    )
    except FileFault as fault:
        # Rows from a file that could not be read to its end are no basis for DLQ entries.
        staged = Staged(staged.rows, staged.bad, staged.rows_read, rejection=fault.told(arrival.name, reader.unit))
    else:
        staged.notes = reader.notes
        staged.rejection = _too_many_bad(source, arrival.name, staged) or _repeated_grain(
            source, arrival.name, staged, reader.unit
        )
    staged.seconds = time.monotonic() - started
    return staged


def _dlq_rows(source: Source, bad: Sequence[BadRow]) -> pl.DataFrame:
    def text(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    types = schema_of(source)
    parts = [
        pl.Series(name, [row.key and row.key[at] for row in bad], types[name]) for at, name in enumerate(source.grain)
    ]
    keys = pl.DataFrame(parts).select(pl.when(pl.col(source.grain[0]).is_not_null()).then(key_text(table(source))))
    records = [text(row.record) for row in bad]
    columns = [
        [row.line for row in bad],
        keys.to_series(),
        [hashlib.sha256(record.encode()).hexdigest()[:32] for record in records],
        records,
        [text([asdict(problem) for problem in row.problems]) for row in bad],
        [text(row.resend) for row in bad],
    ]
    return pl.DataFrame(dict(zip(BAD_SCHEMA, columns, strict=True)), BAD_SCHEMA)


def _too_many_bad(source: Source, file: str, staged: Staged) -> str | None:
    allowed = Fraction(str(source.validation_error_threshold))
    if staged.rows_invalid <= allowed * staged.rows_read:
        return None
    return (
        f"{file} has {counted(staged.rows_invalid, 'bad row')} in {staged.rows_read:,}, and "
        f"validation_error_threshold allows {float(allowed * 100):g}%. Correct the file and send it again."
    )


def _repeated_grain(source: Source, file: str, staged: Staged, unit: str) -> str | None:
    if isinstance(source, Feed):
        return None
    rows, grain = read_parquet([staged.rows]), ", ".join(map(identifier, source.grain))
    texts = ", ".join(f"cast({identifier(name)} as varchar)" for name in source.grain)
    with duckdb.connect() as local:
        local.execute(
            f"set TimeZone = 'UTC'; set memory_limit = '200MB'; set temp_directory = {literal(staged.rows.parent)}"
        )
        repeats = local.execute(
            f"""
            select min({LINE}, 5), count(*) over (), {texts} from {rows}
            semi join (select {grain} from {rows} group by all having count(*) > 1) using ({grain})
            group by {grain} order by 1 limit 3
            """
        ).fetchall()
    if not repeats:
        return None
    told = [
        f"{', '.join(f'{name} {quoted(part)}' for name, part in zip(source.grain, key, strict=True))} "
        f"is on {unit}s {listed([str(line) for line in lines])}"
        for lines, _, *key in repeats
    ]
    return (
        f"{file} repeats {counted(repeats[0][1], 'value')} of its grain: {'; '.join(told)}. "
        "Keep one row for each, or add the column that tells them apart to the source's grain."
    )
