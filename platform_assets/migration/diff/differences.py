"""Every row and cell in which two snapshots differ: finding them, and the file that they are stored in."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.queries import identifier, literal, read_parquet
from platform_assets.migration.diff import wide_rows
from platform_assets.storage.atomic import replacing
from platform_assets.storage.parquet import require_format, versioned

if TYPE_CHECKING:
    from platform_assets.migration.snapshot.pairing import Pair, Pairing
    from platform_assets.migration.snapshot.table_snapshot import Snapshot

FORMAT = 1
SHOWN = ("kind", "key", "column", "source_value", "target_value")
# `key_parts` is the key as a JSON list, since a part may hold a `|`. `row` is a missing row's values, likewise.
_SCHEMA = versioned(pa.schema([(name, pa.string()) for name in (*SHOWN, "key_parts", "row")]), FORMAT)

_BUCKETS = 2**16
# Past this many, differences stay in the order in which they were found.
_SORTED_UP_TO = 200_000


def joined(pairs: Sequence["Pair"], prefix: str = "") -> str:
    """SQL that joins these values unambiguously: each comes after its length, and NULL has no length."""
    return "concat(" + ", ',', ".join(f"strlen({prefix}{pair.slot}), ':', {prefix}{pair.slot}" for pair in pairs) + ")"


def as_list(pairs: Sequence["Pair"], prefix: str = "") -> str:
    return f"[{', '.join(prefix + pair.slot for pair in pairs)}]"


def printed(parts: str) -> str:
    return f"array_to_string([coalesce(part, 'NULL') for part in {parts}], '|')"


def narrow_down(
    database: duckdb.DuckDBPyConnection, pairing: "Pairing", algorithm: str, snapshot: "Snapshot"
) -> tuple[int, int]:
    """Makes views of just the rows in buckets whose hashes differ. Returns how many buckets do, and how many there are."""
    bucket = f"(hash({joined(pairing.identity)}) % {_BUCKETS})::int"
    if _same_bytes(snapshot.file("source"), snapshot.file("target")):
        differing, total = 0, database.execute(f"select count(distinct {bucket}) from source").fetchall()[0][0]
    else:
        differing, total = _hash_buckets(database, pairing, algorithm, bucket)
    for side in ("source", "target"):
        rows = f"select *, {bucket} as bucket from {side} where "
        rows += f"{bucket} in (select bucket from buckets where differs)" if differing else "false"
        if differing:  # In order of bucket, so that each chunk reads only its own part of the file.
            path = snapshot.folder / f"{side}-suspects.parquet"
            if wide_rows.are_many(database):
                wide_rows.write_by_bucket(database, rows, path)
            else:
                database.execute(
                    f"copy ({rows} order by bucket) to {literal(path)} (row_group_size 20000, compression lz4)"
                )
            rows = f"from {read_parquet([path])}"
        database.execute(f"create view {side}_suspects as {rows}")
    return differing, total


def _same_bytes(one: Path, other: Path) -> bool:
    """Equal tables often come in the same order, and then no row needs hashing."""
    with one.open("rb") as first, other.open("rb") as second:
        while block := first.read(2**20):
            if block != second.read(2**20):
                return False
        return not second.read(1)


def _hash_buckets(
    database: duckdb.DuckDBPyConnection, pairing: "Pairing", algorithm: str, bucket: str
) -> tuple[int, int]:
    """Creates the table `buckets`."""
    line = joined(pairing.pairs)
    digest = f"md5_number_lower({line})" if algorithm == "md5" else f"('0x' || left(sha256({line}), 16))::ubigint"
    width = f"list_sum([{', '.join(f'strlen({pair.slot})' for pair in pairing.pairs)}, 0])"
    sums = (
        f"select {bucket} as bucket, count(*) as n, sum({digest}) as total, max({width}) as widest from {{}} group by 1"
    )
    database.execute(
        f"""create table buckets as
        select bucket, coalesce(s.n, 0) + coalesce(t.n, 0) as n, (s.n, s.total) is distinct from (t.n, t.total) as differs,
            greatest(s.widest, t.widest)::bigint as widest
        from ({sums.format("source")}) s full join ({sums.format("target")}) t using (bucket)"""
    )
    ((differing, total),) = database.execute("select count(*) filter (differs), count(*) from buckets").fetchall()
    return differing, total


def create_empty_views(database: duckdb.DuckDBPyConnection) -> None:
    """`found`, `differences` and `in_flight`, for a table in which no bucket differs."""
    columns = ", ".join(f"null::varchar as {identifier(name)}" for name in _SCHEMA.names)
    database.execute(
        f"""create view found as select {columns} where false; create view differences as from found;
        create view in_flight as select *, '' as lag from found"""
    )


def find(database: duckdb.DuckDBPyConnection, pairing: "Pairing", chunk_size: int, path: Path) -> None:
    """Compares the suspect rows value by value, about `chunk_size` of them at a time, or fewer if they are wide."""
    buckets = database.execute("select bucket, n, widest from buckets where differs order by 1").fetchall()
    shares = accumulate(max(rows / chunk_size, wide_rows.share_of_chunk(rows, widest)) for _, rows, widest in buckets)
    with pq.ParquetWriter(path, _SCHEMA, write_statistics=["kind", "column"]) as writer:
        for _, chunk in groupby(zip(buckets, shares, strict=True), key=lambda each: int(each[1])):
            numbers = [bucket for (bucket, *_), _ in chunk]
            sql = _query(database, pairing, f"bucket between {numbers[0]} and {numbers[-1]}")
            for batch in wide_rows.batches(database, sql):
                writer.write_batch(batch.cast(_SCHEMA))


def _query(database: duckdb.DuckDBPyConnection, pairing: "Pairing", chunk: str) -> str:
    """`chunk` is a test on `bucket`."""
    pairs, identity = pairing.pairs, pairing.identity
    rows = f"select {as_list(pairs)} as cells, {as_list(identity)} as parts, {joined(identity)} as k{{}} from {{}}_suspects where {chunk}"
    repeats = f"select count(*) - count(distinct {joined(identity)}) from {{}}_suspects where {chunk}"
    if any(database.execute(repeats.format(side)).fetchall()[0][0] for side in ("source", "target")):
        # Equal rows cancel out, copy for copy. What is left is paired by its key, in order.
        line = f", {joined(pairs)} as line"
        left = """
            select cells, parts, k, row_number() over (partition by k order by line) as occurrence
            from (select *, row_number() over (partition by line) as copy from {0}) {0}
            anti join (select line, row_number() over (partition by line) as copy from {1}) {1} using (line, copy)"""
    else:
        line, left = "", "select *, 1 as occurrence from {0}"
    gap = "abs(try_cast(now as double) - try_cast(was as double)) * 100 <= abs(try_cast(was as double))"
    near = [f"(name = {literal(pair.name)} and {gap} * {pair.tolerance_pct:f})" for pair in pairs if pair.tolerance_pct]
    is_new = "in_source = 0 and t.occurrence = 1" if pairing.key else "true"
    materialized = "materialized" if line else "not materialized"
    return f"""
        with s as {materialized} ({rows.format(line, "source")}), t as {materialized} ({rows.format(line, "target")}),
        s_left as {materialized} ({left.format("s", "t")}), t_left as {materialized} ({left.format("t", "s")}),
        counts as (
            select k, count(*) filter (is_source) as in_source, count(*) filter (not is_source) as in_target
            from (select k, true as is_source from s union all select k, false from t) group by k
        ),
        surplus as (
            select k, parts, in_source, in_target, {is_new} as is_new
            from t_left t anti join s_left using (k, occurrence) join counts using (k)
        ),
        found (kind, parts, name, source_value, target_value, cells) as (
            select 'missing', parts, null, null, null, to_json(cells)::varchar from s_left anti join t_left using (k, occurrence)
            union all
            select 'extra', parts, null, null, null, null from surplus where is_new
            union all
            select distinct 'duplicate', parts, null, in_source || if(in_source = 1, ' row', ' rows'), in_target || ' rows', null
            from surplus where not is_new
            union all
            select if({" or ".join(near) or "false"}, 'tolerated', 'changed'), parts, name, was, now, null
            from (
                select s.parts, unnest([{", ".join(literal(pair.name) for pair in pairs)}]) as name,
                    unnest(s.cells) as was, unnest(t.cells) as now
                from s_left s join t_left t using (k, occurrence)
            ) where was is distinct from now
        )
        select kind, {printed("parts")} as key, name as "column", source_value, target_value,
            to_json(parts)::varchar as key_parts, cells as "row"
        from found"""


ORDER = 'try_cast(key as hugeint), key, "column", kind'


def store(database: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Writes the views `differences` and `in_flight` to a file. It has the column `lag` only if a row is in flight."""
    counts = "select (select count(*) from differences), (select count(*) from in_flight)"
    ((lost, in_flight),) = database.execute(counts).fetchall()
    order = f"order by {ORDER}" if lost + in_flight <= _SORTED_UP_TO and not wide_rows.are_many(database) else ""
    schema = _SCHEMA.append(pa.field("lag", pa.string())) if in_flight else _SCHEMA
    columns = ", ".join(map(identifier, schema.names))
    rows = f"select {columns} from (from differences union all by name from in_flight) {order}"
    with replacing(path) as temp_file, pq.ParquetWriter(temp_file, schema, compression="zstd") as writer:
        for batch in wide_rows.batches(database, rows):
            writer.write_batch(batch.cast(schema))


def read(path: Path, columns: Sequence[str] = SHOWN) -> Iterator[tuple[str | None, ...]]:
    require_format(path, FORMAT)
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for group in range(file.num_row_groups):  # One at a time, as each was bounded when it was written.
            for batch in file.iter_batches(20_000, row_groups=[group], columns=list(columns)):
                yield from zip(*(batch[name].to_pylist() for name in columns), strict=True)
