"""Wide rows are read and compared in bounded memory."""

import pytest

from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.snapshot.canonical import ColumnReading


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "parquet"])
def test_a_batch_is_bounded_when_the_wide_rows_come_last(between, engine):
    source = between(engine, "duckdb").source
    source.run(
        """create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 330)
        select i as id, printf('%d', i) || case when i > 300 then '{}' else '' end as body from n""".format(
            "x" * 500_000
        )
    )
    with connector_for(engine).opened(Endpoint(type=engine, database=str(source.path)), "source") as connector:
        table = connector.describe("t", None)
        bodies = [body for _, body in connector.batches(table, list(map(ColumnReading.unpaired, table.columns)))]
    assert sum(map(len, bodies)) == 330
    assert max(each.str.len_bytes().sum() for each in bodies) < 5_000_000


def test_blobs_that_all_differ_are_each_found_in_little_memory(between):
    move = between("sqlite", "parquet")
    move.home.write("platform.yaml", "migration: {memory_mb: 80}")
    move.source.run(
        """create table t (id integer primary key, body blob);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 60)
        insert into t select i, cast(printf('%.100000c', 'a') || i as blob) from n"""
    )
    move.target.run("create table t as select i as id, (repeat('b', 100000) || i)::blob as body from range(1, 61) r(i)")
    found = move.differences()
    assert sorted(int(key) for _, key, *_ in found) == list(range(1, 61))
    assert all(bytes.fromhex(was[2:]) == b"a" * 100_000 + key.encode() for _, key, _, was, _ in found)
