import csv
import io
import json
import threading
from datetime import date, datetime
from decimal import Decimal

import pytest

from platform_assets.core.errors import CouldNotRun
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.commit import group
from platform_assets.ingestion.load.dry_run import try_file
from platform_assets.services.sources import sources_of
from platform_assets.warehouse.session import QueryError
from platform_assets_tests.home import Home, extra, item, purchase
from platform_assets_tests.ingestion.load.test_groups import drop
from platform_assets_tests.ingestion.load.test_table_changes import ids

TEXTS = [
    "a",
    "A",
    "a ",
    " a",
    "á",
    "NULL",
    "\\N",
    "\\.",
    "\\",
    '"',
    '",',
    '""\n',
    "a\r\nb",
    "a\tb",
    "%s ? '",
    "😀",
    "x'); drop table t; --",
]

STAGES = {
    "standard": "select table_name from INFORMATION_SCHEMA.TABLES where table_name like '_stage%'",
    "sqlserver": "select name from tempdb.sys.tables where name like '##stage%'",
}


def as_csv(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.fixture(
    params=["", "audit_query='select case when count(*) > 0 then 1 end as filled from {table}'"],
    ids=["direct", "staged"],
)
def way_in(request):
    return request.param


def test_text_arrives_unchanged_and_keys_that_differ_at_all_stay_apart(home, dialect, way_in):
    home.source("id: str; text: str | None", way_in)
    rows = [(text, text) for text in TEXTS]
    spaced = "a "
    if dialect == "sqlserver":
        assert "row 4: id ends in a space" in home.load(as_csv(["id", "text"], *rows)).message
        rows[2] = (spaced := "a .", "a ")
    home.load(as_csv(["id", "text"], *rows))
    assert sorted(home.sql("select id, text from t")) == sorted(rows)
    load = home.load(as_csv(["id", "text"], ["a", "A"], ["A", "A "], [spaced, None], ["á", "á"], ["Á", "new"]))
    assert (load.inserted, load.updated, len(home.rows())) == (1, 3, len(TEXTS) + 1)


def test_every_type_arrives_exactly_and_the_same_values_are_no_update(home, fake, way_in):
    fields = (
        "id: int; big: condecimal(max_digits=38, decimal_places=10) | None; ratio: float | None; flag: bool | None; "
    )
    home.source(
        fields
        + "day: date | None; seen: datetime | None; sent: AwareDatetime | None; opens: time | None; tags: list[Decimal] | None",
        way_in,
    )
    big = "-9999999999999999999999999999.0000000001"
    row = [
        2**63 - 1,
        big,
        "1.2345678901234567e-300",
        "yes",
        "9999-12-31",
        "1000-01-01 00:00:00.000001",
        "2026-01-10T21:00:00-03:00",
        "23:59:59.999999",
        "[0.10000000000000000001]",
    ]
    text = as_csv(["id", "big", "ratio", "flag", "day", "seen", "sent", "opens", "tags"], row, [1, *[None] * 8])
    home.load(text)
    empty, full = home.sql("select id, big, ratio, flag, day, seen, sent, opens from t order by id")
    assert empty == (1, *[None] * 7)
    assert full[:6] == (
        2**63 - 1,
        Decimal(big),
        1.2345678901234567e-300,
        True,
        date.max,
        datetime(1000, 1, 1, 0, 0, 0, 1),
    )
    assert (str(full[6])[:19], str(full[7])) == ("2026-01-11 00:00:00", "23:59:59.999999")
    query, tags = "select tags from t where id > 1", "[0.10000000000000000001]"
    # Another process cannot reach a fake.
    assert home.sql(query) == [(tags,)] if fake else home.json("sql", query) == [{"tags": tags}]
    assert home.load(text, force=True).updated == 0


def test_the_table_has_the_models_constraints_and_the_log_and_dlq_can_be_queried(home, backend):
    home.source("id: int; n: int; note: str | None = None", "validation_error_threshold=0.5")
    home.load(ids(1, "2,x"))
    ((errors, rows, seconds),) = home.sql(
        "select validation_errors, rows_read, read_seconds from file_load_dlq d join file_load_log l on l.load_id = d.load_id"
    )
    assert (json.loads(errors)[0]["column_name"], rows, seconds > 0) == ("n", 2, True)
    enforces_keys = backend in ("postgresql", "mariadb", "sqlserver")
    for values in ["(3, null, null)", *["(1, 1, null)"] * enforces_keys]:
        with pytest.raises(CouldNotRun), home.stores() as stores, stores.warehouse.writing() as session:
            session.execute(f"insert into t values {values}")


def test_replacement_resolution_new_columns_trials_and_undo(home):
    options = "full_replacement=True, validation_error_threshold=0.5"
    home.source("id: str; n: int", options)
    home.load(ids(1, 2, 3, "4,x"))
    home.source("id: str; n: Decimal | None; note: str = Field('-', max_length=5)", options)
    text = ids("1,1.5", "2,x", 4)
    with home.stores() as stores:
        tried = try_file(
            stores.warehouse, stores.lake, sources_of(home.project)[-1], incoming.named([home.write("t.csv", text)])[0]
        )
    load = home.load(text)
    assert [(each.inserted, each.updated, each.deleted) for each in (tried, load)] == [(1, 1, 1)] * 2
    assert (home.rows(columns="id, note"), home.dlq_lines()) == (["1|-", "2|NULL", "4|-"], [3])
    with home.stores() as stores, stores.warehouse.reading() as session:
        assert load_log.last(session, source="t").replaced is True  # A 1 makes pydantic warn when a run records it.
    home.undo(load.load_id)
    assert (sorted(home.sql("select * from t")), home.dlq_lines()) == ([(n, Decimal(1), None) for n in "123"], [5])
    home.source("id: str; n: int; note: str", options)
    home.drop("id,n,note\n1,1,a\n")
    assert "not every such value fits" in home.ingest().errors[0]


def test_an_audit_rejects_or_names_its_own_error_and_cannot_write(home, dialect):
    home.source("id: int; n: int", "audit_query='select min(n) as ones from {table}'")
    assert [home.load(ids(row)).status for row in ("1,2", 1)] == ["rejected", "loaded"]
    home.drop(ids(2))
    for audit in ("select nonsense from {table}", "delete from t", "select 1; delete from t"):
        home.source("id: int; n: int", f"audit_query={audit!r}")
        assert "audit_query of t cannot run" in home.ingest().errors[0]
    hidden = "/*M! set statement tx_read_only=0 for create or replace table t as */ select 1 id"
    for query in (
        *([hidden] if dialect == "mariadb" else []),
        "delete from t",
        "drop table t",
        "select 1; drop table t",
        "with a as (select 1) delete from t",
    ):
        with pytest.raises(QueryError), home.stores() as stores, stores.warehouse.reading() as session:
            session.query(query)
    assert home.rows() == ["1|1"]


@pytest.mark.parametrize("first", [True, False])
def test_a_failure_at_the_last_step_leaves_no_row_and_no_stage(home, dialect, fake, monkeypatch, first):
    home.source("id: int; n: int", "validation_error_threshold=0.5")
    before = [] if first else [home.load(ids(1)) and "1|1"]
    home.source("id: int; n: int; added: str | None = None", "validation_error_threshold=0.5")
    home.drop(ids("1,2", 2, "3,x"))
    with monkeypatch.context() as patch:
        patch.setattr(load_log, "record", lambda session, load: session.execute("insert into nowhere values (1)"))
        assert home.ingest().errors
    assert (home.rows(columns="id, n"), home.dlq(), len(home.log())) == (before, [], len(before))
    assert not (fake.stages if fake else home.sql(STAGES.get(dialect, STAGES["standard"])))
    assert (home.ingest().errors, home.rows(columns="id, n"), len(home.names("bronze"))) == (
        [],
        ["1|2", "2|1"],
        1 + len(before),
    )


def test_a_value_that_the_database_cannot_hold_rejects_its_file_or_arrives_whole(home, dialect):
    home.source("id: str; n: str")
    for text, refuses in (
        (ids("a,b\0c"), {"postgresql"}),
        (ids(f"{'k' * 3000},1"), {"postgresql", "mariadb", "sqlserver"}),
    ):
        load = home.load(text)
        if dialect in refuses:
            assert (load.status, "t.csv, row 2" in load.message) == ("rejected", True)
        else:
            assert text.split()[1].replace(",", "|") in home.rows()


def test_gmv_runs_on_a_load_log_in_any_warehouse(home):
    home.feed([purchase(1)], [extra(1)], [item(1)])
    assert (home.build().tie.passed, home.gmv()) == (True, ["2026-01-10,nacional,100.00"])


def test_a_feeds_files_commit_in_groups_around_a_duplicate_and_a_rejection(home):
    files = {f"purchase_{number}.csv": [purchase(number)] for number in range(1, group.MAX_FILES + 1)}
    files |= {"purchase_again.csv": [purchase(1)], "purchase_bad.csv": ['"'], "purchase_last.csv": [purchase(99)]}
    drop(home, files)
    assert home.ingest().errors == []
    statuses = ["loaded"] * group.MAX_FILES + ["duplicate", "rejected", "loaded"]
    logged = [(load.load_id, load.source_filename, load.status) for load in home.log()]
    assert logged == list(zip(range(1, len(files) + 1), files, statuses, strict=True))


def test_two_projects_on_one_table_double_and_lose_nothing(home, dialect, tmp_path):
    if dialect == "duckdb":
        pytest.skip("a DuckDB file belongs to one project")
    other = Home(tmp_path / "other")
    other.write(".env", (home.root / ".env").read_text())
    home.source("id: int; n: int")
    sources, outcomes = sources_of(home.project), []
    for each, mine in ((home, 100), (other, 200)):
        for number in range(6):
            each.drop(ids(1, 2, mine + number), f"t_{number}.csv")
        each.drop(ids(7), "t_same.csv")
    threads = [
        threading.Thread(target=lambda each=each: outcomes.append(each.ingest(sources=sources)))
        for each in (home, other)
    ]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert [outcome.errors for outcome in outcomes] == [[], []]
    assert len(home.rows()) == sum(load.inserted for load in home.log()) == 15
    assert [load.load_id for load in home.log()] == list(range(1, 15))
