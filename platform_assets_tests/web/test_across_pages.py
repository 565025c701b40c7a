"""What one part of the console does, as another part shows it."""

import sqlite3
from contextlib import closing
from datetime import date

from platform_assets.core.errors import Unavailable
from platform_assets.services.files import loads
from platform_assets.services.load_mail import mail_about
from platform_assets.services.metrics.trust import gold
from platform_assets.services.sources import sources_of
from platform_assets_tests.home import HEADER

CARL = "carl-secret"


def fix(web, row, **cells):
    return web.post("/api/dlq/t/corrections", CARL, rows=[{"id": row, "cells": cells}])


def test_a_mistyped_key_neither_loses_its_row_nor_overwrites_another_in_silence(home, people, serve):
    home.source(options="validation_error_threshold=1")
    home.load(HEADER + "1,a,1,2026-01-01\n2,b,2,2026-01-01\n#7,c,7,2026-01-01\n")
    home.load(HEADER + "1,a,9,2026-01-01\n", "t2.csv")
    web = serve()

    stale = fix(web, "L1-R4", id="1")
    assert (stale.status_code, home.dlq_lines(), len(home.log())) == (409, [4], 2)
    assert "Nothing was saved. Left out 1 stale row" in stale.text

    saved = fix(web, "L1-R4", id="2").json()
    assert "This overwrote 1 row" in web.get(saved["pageUrl"], CARL).text
    assert web.get("/api/files/loads/3", CARL).json()["closed"] == [
        {"load_id": 1, "file": "t.csv", "line": 4, "bad_values": "#7"}
    ]
    assert "Loaded: A correction in the console" in web.get("/files/loads/3", CARL).text


def test_undoing_an_appended_file_closes_the_corrections_of_it_that_failed(home, people, serve):
    home.source(options="append=True, validation_error_threshold=1", grain=())
    home.load(HEADER + "1,a,1,2026-01-01\n2,b,n/a,2026-01-01\n")
    home.load(HEADER + "3,c,n/a,2026-01-01\n", "t2.csv")
    web = serve()
    assert fix(web, "L1-R3", amount="two").json()["result"]["still_bad"] == 1
    assert fix(web, "L3-R2", amount="2x").json()["result"]["still_bad"] == 1

    assert web.get("/api/files/loads/1/undo", CARL).json()["preview"]["effects"]["bad_rows_closed"] == 1
    for load_id in (1, 4):
        home.undo(load_id)
        assert [row.dlq_id for row in home.dlq()] == [(2, 2)]


def test_a_download_of_bad_rows_on_the_upload_form_leads_to_their_page(home, people, serve):
    home.source(options="validation_error_threshold=1")
    home.load(HEADER + "1,a,n/a,2026-01-01\n")
    web = serve()
    download = web.get("/api/dlq/t/workbook", CARL)
    name = download.headers["content-disposition"].split('"')[1]
    upload = web.put("/api/files/uploads", download.content, CARL, name=name).json()
    assert not upload["can_load"]
    assert "/files/sources/t/bad-rows#workbook" in web.get(upload["pageUrl"], CARL).text


def test_a_database_source_shows_its_own_columns_and_takes_no_correction(home, people, serve):
    with closing(sqlite3.connect(home.root / "shop.db")) as shop:
        shop.executescript("create table t (id integer, name text); insert into t values (1, 'a'), (2, null)")
    home.write(
        "sources/t.py",
        "from platform_assets import *\nclass Row(TableModel):\n    id: int\n    name: str\n"
        "T = DatabaseSource(url='sqlite:///shop.db', table='t', source_model=Row, table_name='t', grain=['id'], "
        "validation_error_threshold=1)",
    )
    home.run("pull")
    web = serve()
    expected = web.get("/api/files/sources/t", CARL).json()["expects"]["columns"]
    grid = web.get("/api/dlq/t/rows", CARL).json()
    assert [column["name"] for column in expected] == grid["fields"] == ["id", "name"]
    for refused in (fix(web, grid["rows"][0]["id"], name="b"), web.get("/api/dlq/t/workbook", CARL)):
        assert (refused.status_code, "copy of a database" in refused.text) == (409, True)


def test_rows_from_before_the_first_load_keep_a_figure_from_being_trusted(home, people, serve):
    home.source()
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("create table t (id bigint primary key, name text, amount decimal(18, 2), day date)")
        session.execute("insert into t values (9, 'old', 5, '2026-01-10')")
    home.load(HEADER + "1,a,1,2026-01-10\n")
    home.write("metrics/m.yml", "query: select id, day, amount from t\nkey: id\ndate: day\nmeasures: [amount]")
    home.build("m", first=date(2026, 1, 10), last=date(2026, 1, 10))
    table = serve().get("/api/metrics/m", CARL, **{"from": "2026-01-10", "to": "2026-01-10"}).json()
    trust = table["total"]["trust"]
    assert (trust["status"], [table["concerns"][at]["kind"] for at in trust["concerns"]]) == (
        "provisional",
        ["older_rows"],
    )


def test_a_load_that_commits_while_a_figure_is_being_checked_keeps_it_from_being_trusted(
    home, people, serve, monkeypatch
):
    home.load(HEADER + "1,a,1,2026-01-10\n")
    home.write("metrics/m.yml", "query: select id, day, amount from t\nkey: id\ndate: day\nmeasures: [amount]")
    home.build("m", first=date(2026, 1, 10), last=date(2026, 1, 10))
    web = serve()

    def status():
        table = web.get("/api/metrics/m", CARL, **{"from": "2026-01-10", "to": "2026-01-10"}).json()
        return table["total"]["trust"]["status"]

    def load_meanwhile(*_):
        home.load(HEADER + "2,b,2,2026-01-10\n", "t2.csv")
        return []

    assert status() == "trusted"
    monkeypatch.setattr(gold, "of_day_files", load_meanwhile)
    assert status() == "unchecked"


def test_a_busy_warehouse_is_not_a_server_error(home, people, serve, monkeypatch):
    def busy(*_):
        raise Unavailable("A run is writing to the warehouse.")

    monkeypatch.setattr(loads, "open_warehouse", busy)
    assert serve().get("/api/files/loads", CARL).status_code == 503


def test_mail_names_no_command_for_what_the_console_can_do(home):
    home.source(options="append=True", grain=())
    home.load(HEADER + "1,a,1,2026-01-01\n")
    rejected = home.load(HEADER + "2,b,2,2026-01-01\n")
    (source,) = (each for each in sources_of(home.project) if each.table_name == "t")
    with home.stores() as stores, stores.warehouse.reading() as session:
        mail = mail_about(session, source, rejected, home.project.console)
    assert "undo load 1 and send it again" in mail.text
    assert "`" not in mail.text
