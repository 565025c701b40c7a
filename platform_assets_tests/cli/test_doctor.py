import socket
import sqlite3
from contextlib import closing

import duckdb
import pyarrow.parquet as pq
import pytest

from platform_assets.defs.gmv.served_copy import serve
from platform_assets_tests.commands import read
from platform_assets_tests.home import HEADER, extra, item, purchase
from platform_assets_tests.listeners import listening
from platform_assets_tests.moves import Move


def fill(home):
    home.source(options="validation_error_threshold=0.5")
    home.load(HEADER + "1,Ana,1.00,2026-01-25\n2,Bia,x,2026-01-25\n3,Rui,3.00,2026-01-25\n", "t1.csv")
    home.load(HEADER + "2,Bia,2.00,2026-01-25\n3,Rui,3.50,2026-01-25\n", "t2.csv")
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.build()


def said(home, exits=0):
    found = read(home, "doctor", exits)
    return "\n".join(
        f"{each['check']}: {each['status']}: {each['message']}" for each in found if each["status"] != "ok"
    )


def edit(sql):
    def harm(home):
        with duckdb.connect(home.project.warehouse) as database:
            database.execute(sql)

    return harm


def cut(pattern):
    def harm(home):
        with pq.ParquetFile(path := min(home.data.glob(pattern))) as file:
            rows = file.read()
        pq.write_table(rows.slice(1), path)

    return harm


def test_an_empty_folder_is_well(home):
    assert said(home) == ""


@pytest.mark.parametrize("server", [None, "postgresql", "mariadb"])
def test_a_sound_project_is_well_and_each_part_is_named(home, running, server):
    if server:
        home.variables(DATABASE_URL=running(server).new_database())
    home.settings("gmv: {serve: true}")
    fill(home)
    with home.lake() as lake:
        serve(lake)
    (move := Move(home, running)).fill("create table t (id int primary key); insert into t values (1)", "delete from t")
    move.validate(force=True)
    found = read(home, "doctor")
    assert {each["status"] for each in found} == {"ok"}
    assert {"source t", "source purchase", "gmv", "validations", "migration move.yml"} < {
        each["check"] for each in found
    }


@pytest.mark.parametrize(
    ("harm", "told"),
    [
        (edit("update t set amount = 3.51 where id = 3"), "0 missing, 1 changed, 0 extra"),
        (edit("update t set id = 9 where id = 1"), "1 missing, 0 changed, 1 extra"),
        (edit("drop table t"), "The table t is gone"),
        (edit("delete from file_load_dlq_resolved"), "the DLQ's tables have 0"),
        (edit("delete from file_load_log where load_id = 2"), "The load log does not know"),
        (cut("bronze/purchase_extra_info/*/*"), "has 0 rows, and its load had 1"),
        (lambda home: min(home.data.glob("bronze/t/*/*")).unlink(), "missing or damaged"),
        (cut("gold/2026-01-10/*"), "2026-01-10 is not what history has"),
        (cut("gold_history/*"), "is not what was published"),
    ],
)
def test_stored_data_that_does_not_tie_is_a_fault(home, harm, told):
    fill(home)
    harm(home)
    assert told in said(home, exits=1)


def test_an_edited_served_copy_and_lost_differences_are_faults(home):
    home.settings("gmv: {serve: true}")
    fill(home)
    assert "Run `gmv serve`" in said(home, exits=1)
    with home.lake() as lake:
        serve(lake)
    edit("update daily_gmv set gmv = gmv + 0.01")(home)
    (move := Move(home, None)).fill("create table t (id int primary key); insert into t values (1)", "delete from t")
    move.validate(force=True)
    cut("migrations/*/*.parquet")(home)
    found = said(home, exits=1)
    assert ("gmv serve --repair" in found, "has 0 differences, and its run found 1" in found) == (True, True)


def test_a_replaced_table_ties_with_the_rows_that_the_dlq_spared(home):
    home.source(options="full_replacement=True, max_delete_share=1, validation_error_threshold=0.5")
    home.load(HEADER + "1,Ana,1.00,2026-01-25\n2,Bia,2.00,2026-01-25\n3,Rui,3.00,2026-01-25\n", "t1.csv")
    home.load(HEADER + "1,Ana,1.50,2026-01-25\n2,Bia,x,2026-01-25\n", "t2.csv")
    assert (len(home.rows()), "fault" in said(home)) == (2, False)


def test_work_that_waits_is_a_warning(home):
    fill(home)
    home.load(HEADER + "9,Eva,x,2026-01-25\n", "t3.csv")
    home.feed([purchase(2)])
    home.drop("?", "notes.txt")
    found = said(home)
    assert all(
        part in found for part in ("t3.csv stands rejected", "The DLQ has 1 row", "Silver is behind", "notes.txt")
    )
    home.silver()
    assert "Silver has moved on 1 published day" in said(home)


def test_wrong_settings_and_connections_are_errors_that_show_no_password(home):
    home.settings("gmv: {refund: exclude}")
    assert said(home, exits=4).startswith("settings: error: platform.yaml: gmv.refund")
    home.settings("")
    Move(home, None)
    with closing(sqlite3.connect(home.root / "old")), socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        home.variables(DATABASE_URL=f"postgresql://u:hunter2@127.0.0.1:{port}/d", DIRECTORY_PATH="nowhere")
        home.variables(SMTP_HOST="127.0.0.1", SMTP_PORT=port, FROM_EMAIL="a@example.com", WEBHOOK_URL="hunter2")
        home.variables(CELERY_BROKER_URL=f"redis://:hunter2@127.0.0.1:{port}")
        found = said(home, exits=4)
    checks = [line.partition(":")[0] for line in found.splitlines()]
    assert checks == ["warehouse", "inbox", "mail", "webhook", "broker", "migration move.yml", "stored data"]
    assert "hunter2" not in found


def test_it_signs_in_to_the_mail_server_and_sends_nothing(home):
    with listening(home) as world:
        assert {"mail", "webhook"} < {each["check"] for each in read(home, "doctor")}
        assert (world.mailbox.received, world.posts) == ([], [])
