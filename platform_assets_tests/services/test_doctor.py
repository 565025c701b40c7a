import re
import shlex
import socket
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from platform_assets.services.metrics.serve import serve
from platform_assets_tests.commands import command, read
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


def zero(pattern):
    def harm(home):
        whole = (path := min(home.data.glob(pattern))).read_bytes()
        path.write_bytes(whole[:4] + bytes(200) + whole[204:])

    return harm


def overcharge(home):
    with pq.ParquetFile(path := min(home.data.glob("bronze/purchase/*/*"))) as file:
        rows = file.read()
    changed = rows.to_pylist()[0] | {"purchase_total_value": Decimal("999.00")}
    pq.write_table(rows.from_pylist([changed], rows.schema), path)


def test_an_empty_folder_is_well(home):
    assert said(home) == ""


@pytest.mark.parametrize("server", [None, "postgresql", "mariadb"])
def test_a_sound_project_is_well_and_each_part_is_named(home, running, server):
    if server:
        home.variables(DATABASE_URL=running(server).new_database())
    home.settings("gmv: {serve: true}")
    fill(home)
    with home.metric() as gmv:
        serve(gmv)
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
        (zero("bronze/t/*/*"), "missing or damaged"),
        (zero("bronze/product_item/*/*"), "missing or damaged"),
        (overcharge, "Silver is not what bronze gives"),
        (edit("alter table t drop column amount"), "has lost the column amount"),
        (lambda home: home.write("data/gold/2026-01-20/data.parquet", "?"), "History does not have gold/2026-01-20"),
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
    assert "Run `gmv serve`" in said(home)
    with home.metric() as gmv:
        serve(gmv)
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


def test_a_renamed_column_and_a_reordered_grain_leave_the_rest_compared(home):
    home.source(grain=("id", "day"))
    home.load(HEADER + "1,Ana,1.00,2026-01-25\n", "t1.csv")
    edit("alter table t rename column name to who")(home)
    home.source("id: int; who: str; amount: Money; day: date", grain=("day", "id"))
    home.load("id,who,amount,day\n2,Bia,2.00,2026-01-25\n", "t2.csv")
    assert "who cannot be compared" in said(home)
    edit("update t set amount = 5 where id = 1")(home)
    assert "1 changed" in said(home, exits=1)


def test_it_binds_the_project_to_no_lake_and_no_state_store(home, running):
    fill(home)
    home.variables(LAKE_PATH="mistyped")
    assert "missing or damaged" in said(home, exits=1)
    home.variables(STATE_DATABASE_URL=running("postgresql").new_database())
    assert "The next `ingest` puts the state there" in said(home)
    assert [(home.data / name).exists() for name in ("lake.txt", "state.txt", "state.db")] == [False, False, True]


@pytest.mark.parametrize("harm", [zero("bronze/purchase/*/*"), edit("update t set amount = 9")])
def test_following_its_advice_mends_the_project_and_brings_back_no_undone_load(home, harm):
    fill(home)
    home.undo(home.load(HEADER + "7,Eva,7.00,2026-01-25\n", "t3.csv").load_id)
    rows = home.rows()
    harm(home)
    advice = said(home, exits=1)
    for damaged in re.findall(r"fault: (.*) is missing or damaged", advice):
        Path(damaged).unlink()
    for file in re.findall(r"data/archive/\w+\.csv", advice):
        command(home, f"ingest {'--force' * ('--force' in advice)} {shlex.quote(str(home.root / file))}")
    assert ("fault" in said(home), home.rows()) == (False, rows)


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
