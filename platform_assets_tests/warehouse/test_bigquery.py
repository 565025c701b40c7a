"""What the conformance suite does not ask of BigQuery, on its fake."""

import sys
from decimal import Decimal

import pytest
import requests

from platform_assets.core.errors import ConfigError, Dropped
from platform_assets.ingestion.sources.source_columns import table
from platform_assets.services.sources import sources_of
from platform_assets.warehouse.dialects.bigquery import jobs
from platform_assets.warehouse.dialects.bigquery.jobs import Jobs
from platform_assets.warehouse.dialects.bigquery.lock import Lock
from platform_assets_tests.ingestion.load.test_table_changes import ids
from platform_assets_tests.metrics.gmv.test_serving import sell_then_move_a_sale, served
from platform_assets_tests.warehouse.fakes.bigquery import BigQuery

EXPIRE = "update file_load_lock set expires_at = '2000-01-01'"


@pytest.fixture
def service(home, monkeypatch):
    home.write(".env", f"DATABASE_URL={BigQuery.url}\nBATCH_SIZE=1\n")
    home.source("id: int; n: int", "validation_error_threshold=0.5")
    return BigQuery(monkeypatch)


def test_a_load_is_one_load_job_and_one_script_and_unchanged_rows_need_no_merge(home, service):
    home.load(ids(1, 2))
    sent = [job["configuration"] for job in service.jobs.values()]
    (script,) = [job["query"]["query"] for job in sent if "query" in job and ";" in job["query"]["query"]]
    verbs = [statement.split()[0] for statement in script.split(";\n")]
    assert verbs == ["begin", "update", "assert", "merge", "insert", "commit"]
    assert (sum("load" in job for job in sent), service.sessions) == (1, {})
    home.load(ids(2, 1))
    assert sum(statement.startswith("merge") for statement in service.statements) == 1


def test_after_a_crash_the_next_loader_takes_the_lease_and_ends_the_stages(home, service, monkeypatch):
    def crash():
        target, files = table(sources_of(home.project)[-1]), list(home.data.glob("bronze/t/*/*.parquet"))
        with home.stores() as stores, stores.warehouse.writing() as session, session.stage(target, files):
            session.execute("delete from t where true")
            raise KeyboardInterrupt

    home.load(ids(1))
    home.drop(ids("1,2"))
    with monkeypatch.context() as patch:
        patch.setattr(Jobs, "close", lambda self: None)
        patch.setattr(Lock, "release", lambda self: None)
        with pytest.raises(KeyboardInterrupt):
            crash()
    assert (len(service.stages), home.rows()) == (1, ["1|1"])
    service.database.execute(EXPIRE)
    assert (home.ingest().errors, home.rows(), service.stages) == ([], ["1|2"], [])


@pytest.mark.parametrize("write", [lambda s: s.execute("delete from t where true"), lambda s: s.drop("t")])
def test_a_loader_that_lost_its_lease_changes_nothing(home, service, write):
    def overtaken():
        with home.stores() as stores, stores.warehouse.writing() as session:
            service.database.execute("update file_load_lock set holder = 'another'")
            write(session)

    home.load(ids(1))
    with pytest.raises(Dropped, match="took over the lock"):
        overtaken()
    assert (home.rows(), home.sql("select holder from file_load_lock")) == (["1|1"], [("another",)])


def test_undo_sees_its_own_writes_before_they_are_committed(home, service):
    home.load(ids(1, "2,x"))
    fix, _ = home.load(ids("2,2")), home.load(ids("2,3"))
    home.undo(fix.load_id)
    assert (home.rows(), home.dlq()) == (["1|1", "2|3"], [])
    assert home.sql("select resolved_by from file_load_dlq_resolved") == [(3,)]


def test_wide_decimals_are_bignumeric_and_a_change_that_bigquery_lacks_is_refused(home, service):
    home.source("id: int; n: int; wide: condecimal(max_digits=38, decimal_places=2)")
    wide = "9" * 36 + ".01"
    home.load(f"id,n,wide\n1,1,{wide}\n")
    assert home.sql("select wide from t") == [(Decimal(wide),)]
    assert any("`wide` BIGNUMERIC(38,2) not null" in statement for statement in service.statements)
    home.source("id: int; n: str; wide: condecimal(max_digits=38, decimal_places=2)")
    home.drop("id,n,wide\n1,a,1\n")
    assert "cannot change column n of table t from INT64 to STRING" in home.ingest().errors[0]


def test_a_table_with_a_repeated_key_is_refused(home, service):
    service.database.execute("create table t as from (values (1::bigint, 1::bigint), (1, 2)) v(id, n)")
    home.drop(ids(1))
    assert "no unique key on id" in home.ingest().errors[0]


def test_a_wrong_dataset_or_url_says_what_to_do(home, service):
    service.dataset["defaultCollation"] = "und:ci"
    for url, why in (
        (BigQuery.url, "ignores letter case"),
        ("bigquery://project/other", "no dataset project.other"),
        ("bigquery://project/dataset?credentials_base64=abc", "with nothing more"),
    ):
        home.write(".env", f"DATABASE_URL={url}\n")
        with pytest.raises(ConfigError, match=why):
            home.log()


def test_a_missing_key_file_or_driver_says_what_to_do(home, monkeypatch):
    home.write(".env", f"DATABASE_URL={BigQuery.url}\nGOOGLE_APPLICATION_CREDENTIALS=nowhere.json\n")
    with pytest.raises(ConfigError, match="credentials were not found"):
        home.log()
    monkeypatch.delitem(sys.modules, "platform_assets.warehouse.dialects.bigquery.dataset")
    monkeypatch.setitem(sys.modules, "google.cloud.bigquery", None)
    with pytest.raises(ConfigError, match=r"\.\[bigquery\]"):
        home.log()


def test_gold_is_served_and_a_restated_day_replaced(home, service):
    home.variables(DATABASE_URL="", SERVING_DATABASE_URL=BigQuery.url)
    sell_then_move_a_sale(home, lambda: served(home))
    proved = served(home)
    assert (proved.differences, proved.days) == (0, 2)


@pytest.mark.timeout(20)
@pytest.mark.parametrize("failure", ["cannot start", "never ends"])
def test_a_job_that_hangs_is_given_up(home, service, monkeypatch, failure):
    def failing(request, response):
        if request.method == "POST" and failure == "cannot start":
            raise requests.ConnectionError
        return answer(request, response) | {"status": {"state": "RUNNING"}, "jobComplete": False}

    answer = service._answer
    monkeypatch.setattr(service, "_answer", failing)
    monkeypatch.setitem(jobs.REQUEST_OPTIONS, "retry", jobs.REQUEST_OPTIONS["retry"].with_timeout(0.01))
    monkeypatch.setattr(jobs, "JOB_SECONDS", 0)
    monkeypatch.setattr(jobs, "GRACE_SECONDS", 0.1)
    with pytest.raises(Dropped, match=r"not answering: \w"):
        home.sql("select 1")


def test_a_grain_column_is_widened_only_once_its_key_and_clustering_are_dropped(home, service):
    home.load(ids(1))
    home.source("id: Annotated[Decimal, Field(max_digits=20, decimal_places=0)]; n: int; added: int | None = None")
    home.drop(ids(2))
    assert "it is used by its primary key, its clustering" in home.ingest().errors[0]
    assert not [statement for statement in service.statements if statement.startswith("alter")]
    del service.layouts["t"]
    assert (home.ingest().errors, home.rows(columns="id")) == ([], ["1", "2"])
