import html
import re

import pytest

from platform_assets.migration.run.go_live import why_not_live
from platform_assets_tests.moves import Move


@pytest.fixture
def equal(home, running):
    move = Move(home, running, "sqlite", "sqlite")
    move.fill("create table t (id integer primary key, name text); insert into t values (1, 'a'), (2, 'b')")
    return move


def text_of(answer):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", answer.text)).split())


def title_of(answer):
    return re.search("<h1>(.*)</h1>", answer.text)[1]


def test_only_the_run_that_decides_reads_as_cleared(home, equal, serve):
    web = serve()

    def go_live():
        (found,) = web.get("/api/go-live").json()
        return found["run_id"], found["cleared"]

    assert go_live() == (None, False)
    equal.validate("old")
    assert (go_live(), title_of(web.get("/report/old"))) == (("old", True), "Cleared")

    equal.target.run("delete from t where id = 2")
    equal.validate("new", force=True)
    assert (go_live(), title_of(web.get("/report/old"))) == (("new", False), "Superseded")
    _, reason = why_not_live(home.project, equal.run_store, equal.config)
    assert web.get("/api/run/old").json()["go_live"]["reason"] == reason
    for path in ("/", "/migrations", "/report/old"):
        page = text_of(web.get(path))
        assert (reason in page, "Cleared" in page, "is cleared" in page) == (True, False, False), path

    equal.target.run("insert into t values (2, 'b')")
    equal.validate("last")
    assert go_live() == ("last", True)
    for changed, why in (("tables: [{name: t, pk: name}]", "has changed"), ("tabels: []", "cannot be confirmed")):
        equal.configure(changed)
        page = web.get("/report/last")
        assert (go_live(), title_of(page), why in page.text) == (("last", False), "Out of date", True)


def test_an_approver_is_shown_a_later_rejection_even_one_made_after_the_page_was_loaded(keys, move, serve):
    web, _ = serve(), move.validate("old")
    move.validate("new")
    seen = web.get("/api/run/old").json()["later_runs_digest"]
    move.decide("rejected")
    answer = web.post("/api/approve/old", "dba-secret", decision="approved", reason="fine", later_runs_digest=seen)
    assert (answer.status_code, "Another run" in answer.json()["error"]) == (409, True)
    assert "new was rejected by lead: “known”" in text_of(web.get("/report/old")).partition("Your decision")[2]
    (later,) = web.get("/api/run/old").json()["later_runs"]
    assert (later["run_id"], later["rejected_by"], web.get("/api/run/new").json()["later_runs"]) == ("new", "lead", [])


def test_a_run_that_compared_nothing_lists_no_count_of_differences(move, serve):
    web, _ = serve(), move.validate("r")
    move.decide("rejected")
    assert text_of(web.get("/migrations")).endswith("not compared")
    assert title_of(web.get("/report/r/differences")) == "No rows were compared"
    assert web.get("/api/runs").json()[0]["tables_compared"] == 0
