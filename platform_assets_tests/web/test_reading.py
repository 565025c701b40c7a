import html
import shutil

import duckdb
import pytest

from platform_assets.migration.diff import differences
from platform_assets.migration.reports import report
from platform_assets.migration.run.run_store import RunStore
from platform_assets.services.migration import validate
from platform_assets.storage.locks import local_lock
from platform_assets.web.display import pieces


def test_a_run_is_listed_with_its_report_and_its_pdf(move, serve):
    web = serve()
    assert web.get("/api/status").json() == {"status": "ok", "engine": "dagster", "running": 0, "latest_run": None}
    run = move.validate("first", force=True)
    assert web.get("/api/runs").json() == [report.summary(run)]
    assert web.get("/api/status").json()["latest_run"]["overall_status"] == "FAIL"
    assert web.get("/api/run/first").json().items() >= move.report.items()
    assert "/report/first" in web.get("/").text
    page = html.unescape(web.get("/report/first").text)
    assert all(part in page for part in report.document(run)["verdict_parts"].values())
    assert web.get("/download/first.pdf").content.startswith(b"%PDF")


def test_the_list_follows_a_decision_made_elsewhere(move, serve):
    web, _ = serve(), move.validate()
    assert web.get("/api/runs").json()[0]["state"] == "paused"
    move.decide("rejected")
    assert web.get("/api/runs").json()[0]["state"] == "rejected"


def test_a_report_from_another_project_can_be_read_and_not_decided(home, move, serve):
    move.validate("copied", report_dir=str(home.root / "from-ci"))
    shutil.rmtree(home.data / "migrations")
    home.write("from-ci/other.json", "[1]")
    web = serve(report_dir=home.root / "from-ci")
    assert [(each["run_id"], each["awaits_decision"]) for each in web.get("/api/runs").json()] == [("copied", False)]
    assert "Paused for review" in web.get("/report/copied").text
    assert web.get("/download/copied.pdf").ok
    assert web.get("/api/run/copied/differences").status_code == 409


def test_causes_the_repair_script_and_the_models_notes_are_shown(home, move, serve, monkeypatch):
    move.validate("r", force=True)
    place = {"table": "t", "column": "name", "count": 1}
    cause = {"cause": "padded", "description": "Padded <b>", "count": 1, "advice": "Trim it.", "places": [place]}
    more = {"causes": [cause], "repair_script": "r.repair.sql", "llm": {"notes": ["It timed out."], "root_cause": None}}
    document = report.document
    monkeypatch.setattr(report, "document", lambda run: document(run) | more)
    home.write("data/reports/r.repair.sql", "select 1;")
    web = serve()
    page = web.get("/report/r").text
    for text in ("Padded &lt;b&gt;", "Trim it.", "t.name: 1", "It timed out.", "/download/r.repair.sql"):
        assert text in page
    assert web.get("/download/r.repair.sql").text == "select 1;"


def test_a_run_is_running_only_while_its_process_lives(home, move, serve):
    RunStore(home.project).save(move.validate("r").model_copy(update={"state": "running"}))
    web = serve()
    with local_lock(home.project.work, "migration-r"):
        answer = web.get("/api/run/r")
        assert (answer.status_code, answer.json()["overall_status"]) == (202, None)
    assert web.get("/api/runs").json()[0]["state"] == "interrupted"
    assert "<code>validate --resume</code>" in web.get("/report/r").text


def test_a_damaged_record_says_so_and_hides_no_other(home, move, serve):
    move.validate("good")
    home.write("data/migrations/bad/run.json", "{")
    web = serve()
    assert [each["run_id"] for each in web.get("/api/runs").json()] == ["good"]
    assert "Restore it" in web.get("/api/run/bad").json()["error"]


def test_differences_are_filtered(move, serve):
    web, _ = serve(), move.validate("r", force=True)

    def keys(**query):
        return [each["key"] for each in web.get("/api/run/r/differences", **query).json()["differences"]]

    assert keys() == ["1", "2", "3", "15"]
    assert keys(kind="missing") == ["15"]
    assert keys(column="name", key="1") == ["1"]
    assert keys(key=" 1\t") == ["1", "15"]
    assert keys(key=" 1 ", exact=True) == ["1"]
    assert keys(key=" ", exact=True) == keys()
    assert keys(table="other") == keys(key="%") == keys(key="' or true --") == keys(page=9) == []
    assert web.get("/api/run/r/differences", per_page=10**6).status_code == 422


def test_pages_run_on_from_one_table_of_millions_to_the_next(home, move, serve):
    run, run_store = move.validate("r", force=True), RunStore(home.project)
    with duckdb.connect() as database:
        database.execute(
            """create view differences as select 'extra' as kind, range::varchar as key, null as "column",
            null as source_value, null as target_value, null as key_parts, null as "row" from range(2_000_001);
            create view in_flight as select *, '' as lag from differences where false;
            create view buckets as select true as differs, 10 as widest, 2_000_001 as n, 0 as bytes"""
        )
        differences.store(database, run_store.folder("r") / "big.parquet")
    run.plan.tables.insert(0, "big")
    run.tables["big"] = run.tables["t"].model_copy(update={"file": "big.parquet"})
    run_store.save(run)
    page = serve().get("/api/run/r/differences", per_page=2, page=1_000_001).json()
    assert (page["total"], page["pages"]) == (2_000_005, 1_000_003)
    assert [(each["table"], each["key"]) for each in page["differences"]] == [("big", "2000000"), ("t", "1")]


@pytest.mark.parametrize("path", ["/report/r", "/report/r/differences"])
def test_values_stay_text_and_null_is_not_empty(move, serve, path):
    move.validate("r", force=True)
    answer = serve().get(path)
    assert "<img src=x" not in answer.text
    for shown in ("&lt;img src=x", '"absent">NULL<', '"absent">empty text<', 'a</span><span class="space"> <'):
        assert shown in answer.text
    assert "default-src 'none'; script-src 'self';" in answer.headers["Content-Security-Policy"]


def test_what_the_eye_would_miss_is_marked():
    assert list(pieces(" a b  c\u200b\n")) == [
        *[("space", " "), ("plain", "a b"), ("space", "  ")],
        *[("plain", "c"), ("code", "U+200B\\n")],
    ]
    assert list(pieces("x" * 2005))[-1] == ("code", "and 5 more characters")


def test_lag_is_marked_apart_from_loss_and_a_waiver_shows_its_reason(move, serve):
    move.source.run("create table archive (id int); insert into t values (99, 'new')")
    move.configure("""tables: [{name: t, pk: id}]
validation_mode: live_sync
accepted: [{table: archive, check: tables_covered, reason: nobody reads it}, {check: views, reason: none}]""")
    move.target.run("insert into t values (20, 'stray')")
    web, run = serve(), move.validate("live", force=True)

    def keys(only):
        stored = [row[2] for row in validate.differences(move.run_store, run, only=only)]
        served = web.get("/api/run/live/differences", only=only).json()["differences"]
        assert [row["key"] for row in served] == stored
        return stored

    assert (keys("lag"), keys("loss")) == (["99"], ["1", "2", "3", "15", "20"])
    assert web.get("/report/live/differences").text.count(">Lag</span>") == 1
    page = web.get("/report/live").text
    assert ("nobody reads it" in page, "archive (not in the config)" in page) == (True, True)
    assert "In flight, as lag explains: 1 row missing." in page
    assert web.get("/download/live.ddl.sql").status_code == 404
