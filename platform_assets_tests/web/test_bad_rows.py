"""Correcting and discarding bad rows through the API."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from platform_assets.defs.ingest.specs import dlq_key
from platform_assets.defs.instance import open_instance
from platform_assets.services.dlq import correct
from platform_assets.web.commands import Commands
from platform_assets.web.refusals import Refusal
from platform_assets_tests.home import HEADER, purchase

API, CARL, CORA = "/api/dlq/t", "carl-secret", "cora-secret"
FILE = HEADER + '1,a,1,2026-01-01\n2,"=1+1\r\nb",n/a,2026-01-02\n3,c,n/a,2026-01-03\n4,d,4,soon\n5,e,5,2026-01-05,x\n'


@pytest.fixture
def web(home, people, serve):
    home.source(options="validation_error_threshold=1")
    home.load(FILE)
    return serve()


def fix(web, key, row, **cells):
    return web.post(f"{API}/corrections", key, rows=[{"id": row, "cells": cells}])


def counts(answer):
    assert answer.ok, answer.text
    return tuple(answer.json()["result"][name] for name in ("loaded", "still_bad", "left_out"))


def test_rows_are_filtered_corrected_and_undone(home, web):
    listed = web.get(f"{API}/rows", CARL).json()
    assert [(each["column"], each["value"], each["rows"]) for each in listed["common_values"]] == [
        ("amount", "n/a", 2),
        ("day", "soon", 1),
    ]
    assert [row["id"] for row in web.get(f"{API}/rows", CARL, column="day", load="").json()["rows"]] == ["L1-R6"]
    assert web.get(f"{API}/rows", CARL, column="amount", value="N/A").json()["matching_rows"] == 0
    assert web.get("/api/dlq/absent/rows", CARL).status_code == 404
    assert fix(web, "rita-secret", "L1-R6", day="2026-01-04").status_code == 403
    assert "no field nope" in fix(web, CARL, "L1-R6", nope="1").json()["error"]

    ambiguous = fix(web, CARL, "L1-R6", day="03/04/2026")
    assert (ambiguous.status_code, len(home.log())) == (409, 1), "a rejected file would stay on record"
    rows = [{"id": "L1-R6", "cells": {"day": "later"}}, {"id": "L1-R7", "checked": True}]
    assert counts(web.post(f"{API}/corrections", CARL, rows=rows)) == (1, 1, 0)
    (again,) = web.get(f"{API}/rows", CARL, load=2).json()["rows"]
    assert [cell["value"] for cell in again["cells"] if cell["causes"]] == ["later"]

    replacement = {"column": "amount", "value": "n/a", "replacement": "0"}
    assert "2 open rows would be changed" in web.post(f"{API}/replacements", CORA, **replacement, expect=1).text
    assert counts(web.post(f"{API}/replacements", CORA, **replacement, expect=2)) == (2, 0, 0)
    assert "corrected by Cora in load 3" in web.post(f"{API}/replacements", CARL, **replacement).text
    assert home.rows(columns="id, name") == ["1|a", "2|=1+1\r\nb", "3|c", "5|e"]
    assert [load.loaded_by for load in home.log()] == [None, "Carl", "Cora"]
    assert len(home.names("archive")) == 3
    home.undo(3)
    assert len(home.dlq()) == 3


def test_of_two_corrections_that_race_one_loads_and_the_other_hears_who_won(home, web, monkeypatch):
    both_written, write = Barrier(2), correct.write_edits
    monkeypatch.setattr(correct, "write_edits", lambda *given: (write(*given), both_written.wait(60))[0])
    with ThreadPoolExecutor() as pool:
        sent = {
            name: pool.submit(fix, web, key, "L1-R5", amount="3", name=name)
            for name, key in (("Carl", CARL), ("Cora", CORA))
        }
    winner, loser = sorted(sent, key=lambda name: sent[name].result().status_code)
    assert (sent[winner].result().status_code, sent[loser].result().status_code) == (200, 409)
    assert f"already corrected by {winner}" in sent[loser].result().text
    assert f"3|{winner}" in home.rows(columns="id, name")
    assert [load.loaded_by for load in home.log()] == [None, winner]


def test_a_correction_that_committed_is_reported_though_its_command_then_failed(home, web, monkeypatch):
    run = Commands.run

    def failing_afterwards(*arguments, **flags):
        run(*arguments, **flags)
        raise Refusal(409, "The archive is full.")

    monkeypatch.setattr(Commands, "run", failing_afterwards)
    assert counts(fix(web, CARL, "L1-R5", amount="3")) == (1, 0, 0)


def test_an_old_workbook_leaves_out_what_others_have_done_since(home, web):
    download = web.get(f"{API}/workbook", "rita-secret", format="csv")
    name = download.headers["content-disposition"].split('"')[1]
    assert list(csv.reader(io.StringIO(download.text)))[1][1].startswith("'=1+1")
    assert web.get(f"{API}/workbook", CARL).content.startswith(b"PK")

    assert counts(fix(web, CARL, "L1-R5", amount="3")) == (1, 0, 0)
    assert web.post(f"{API}/discards", CARL, ids=["L1-R6"], reason=" ").status_code == 422
    assert web.post(f"{API}/discards", CARL, ids=["L1-R6"], reason="A test order").ok
    with open_instance(home.project) as instance:
        assert instance.get_runs(limit=1)[0].job_name == "discard_bad_rows"
        shown = instance.get_latest_materialization_event(dlq_key("t")).asset_materialization
        assert shown.metadata["dagster/row_count"].value == 2
    assert "already discarded by Carl" in web.post(f"{API}/discards", CORA, ids=["L1-R6", "L1-R7"], reason="No").text

    edited = download.content.replace(b"n/a,", b"9,").replace(b"soon,", b"2026-01-04,")
    assert web.put(f"{API}/workbook", edited, CORA, name="t.csv").status_code == 422
    answer = web.put(f"{API}/workbook", edited, CORA, name=name)
    assert counts(answer) == (1, 1, 2)
    assert answer.json()["result"]["notes"] == [
        "Left out 1 row already corrected by Carl in load 2: L1-R5.",
        "Left out 1 row already discarded by Carl: L1-R6.",
    ]
    assert home.rows(columns="id, amount") == ["1|1.00", "2|9.00", "3|3.00"]
    (kept,) = home.json("dlq", "list", "--discarded")
    assert (kept["file_row_number"], kept["discarded_by"], kept["reason"]) == (6, "Carl", "A test order")


def test_a_feed_s_event_is_corrected(home, people, serve):
    home.settings("gmv: {validation_error_threshold: 1}")
    home.feed([purchase(1), purchase(2, amount="lots")])
    rows = [{"id": "L1-R3", "cells": {"purchase_total_value": "50000.00"}}]
    assert counts(serve().post("/api/dlq/purchase/corrections", CARL, rows=rows)) == (1, 0, 0)
    assert home.silver().entries == 2
