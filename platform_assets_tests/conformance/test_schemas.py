"""A table in a schema of its own, on each warehouse."""

import uuid

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.load.dry_run import try_file
from platform_assets.ingestion.load.table.location import row_count
from platform_assets_tests.conformance.test_write_modes import AFTER, AUDIT, FIELDS, FIRST, SECOND, counts
from platform_assets_tests.modes import declare, diagnoses, exported, resend, source_of


@pytest.fixture
def schema(dialect, running):
    """A schema that does not exist yet. On DuckDB it has the database's own name, which is the hardest case."""
    if dialect == "bigquery":
        pytest.skip("BigQuery refuses schema_name")
    if dialect == "duckdb":
        return "warehouse"
    name = f"Raw{uuid.uuid4().hex}"
    if dialect == "mariadb":
        running(dialect).administer(f"grant all on {name}.* to loader@'127.0.0.1'")
    return name


def rows_in(home, schema, columns="id, n"):
    with home.stores() as stores, stores.warehouse.reading() as session:
        rows = session.execute(f"select {columns} from {session.qualified('t', schema)}")
    return sorted("|".join(map(str, row)) for row in rows)


def counted(home):
    with home.stores() as stores, stores.warehouse.reading() as session:
        return row_count(session, source_of(home))


def dry_run(home, text):
    with home.stores() as stores:
        return try_file(stores.warehouse, stores.lake, source_of(home), incoming.named([home.write("t.csv", text)])[0])


@pytest.mark.parametrize("mode", AFTER)
def test_a_mode_works_in_a_schema_and_leaves_a_namesake_alone(home, schema, mode):
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("create table t (other bigint)")
        session.execute("insert into t values (7)")
    second = SECOND if mode == "changes" else SECOND.replace("D,A", "U,A")
    declare(home, mode, f"schema_name={schema!r}", FIELDS)
    assert dry_run(home, FIRST).inserted == home.load(FIRST).inserted == 3
    declare(home, mode, f"schema_name={schema!r}, lineage_columns=True, {AUDIT}", FIELDS)
    assert dry_run(home, second).deleted == AFTER[mode][0][2]
    assert counts(home.load(second)) == AFTER[mode][0]
    assert "failed its audit" in resend(home, exported(home, n="0")).message
    resend(home, exported(home, n="3"))
    assert rows_in(home, schema, "id, n, _source_load_id") == AFTER[mode][1]
    assert counted(home) == len(AFTER[mode][1])
    assert diagnoses(home, "ok")
    home.undo(4)
    home.undo(2)
    assert rows_in(home, schema) == ["A|1", "a|1", "b|1"]
    assert diagnoses(home, "ok")
    assert home.rows() == ["7"]


def test_a_column_is_added_and_one_widened_in_a_schema(home, schema):
    home.source("id: int; n: int", f"schema_name={schema!r}")
    home.load("id,n\n1,1\n")
    home.source("id: int; n: int | None; note: str | None", f"schema_name={schema!r}")
    home.load("id,n,note\n2,,a\n")
    assert rows_in(home, schema, "id, n, note") == ["1|1|None", "2|None|a"]


@pytest.mark.parametrize("into_the_schema", [True, False])
def test_a_new_schema_name_is_refused_until_the_loads_are_undone(home, schema, into_the_schema):
    old, new = (None, schema) if into_the_schema else (schema, None)
    home.source("id: int; n: int", f"schema_name={old!r}")
    first = home.load("id,n\n1,1\n")
    home.source("id: int; n: int", f"schema_name={new!r}")
    home.drop("id,n\n2,2\n")
    assert "undo all of its loads" in home.ingest().errors[0]
    assert "undo all of its loads" in diagnoses(home, "warning")[0]
    assert (diagnoses(home), counted(home)) == ([], 1)
    home.undo(first.load_id)
    assert home.ingest().errors == []
    home.load("id,n\n1,1\n", "t1.csv")
    assert (rows_in(home, old), rows_in(home, new)) == ([], ["1|1", "2|2"])
    assert diagnoses(home, "ok")


@pytest.mark.parametrize("backend", ["bigquery_fake"])
def test_bigquery_refuses_a_schema(home):
    home.source("id: int; n: int", "schema_name='raw'")
    home.drop("id,n\n1,1\n")
    assert "schema_name is not supported on BigQuery" in home.ingest().errors[0]
    assert home.rows() == []


@pytest.mark.parametrize("backend", ["duckdb"])
def test_a_schema_name_must_be_a_plain_name(home):
    home.source("id: int; n: int", "schema_name='lake.raw'")
    with pytest.raises(ConfigError, match="schema_name"):
        home.ingest()
