"""Writes a small project with every stored format, and keeps it with what the release's own commands read from it.

python -m platform_assets_tests.upgrade.write_project FOLDER NAME, where FOLDER is new, and its path says nothing about you.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

PROJECTS = Path(__file__).with_name("projects")
READINGS = [
    "sql 'select * from t order by id'",
    "sql 'select * from file_load_dlq_resolved'",
    "dlq list",
    "loads list",
    "gmv show",
    "sql --lake 'select * from gold_history order by all'",
    "sql --lake 'select * from silver.purchase_clean order by all'",
    "sql --lake 'select * from bronze.t order by all'",
]


def write_metric(home):
    from platform_assets_tests.metrics.custom import shop

    shop.define(home, start_date="2026-01-09")
    shop.send(home, "lines_1", "2026-01-10,tea,2.00", "2026-01-10,tea,2.00")
    shop.send(home, "orders_1", shop.order("a"), shop.order("b", "5.00", store=""))
    home.run("metric", "build", "revenue", "--through", "2026-01-12")
    shop.send(home, "orders_2", shop.deleted("a", 2))
    shop.define(home, start_date="2026-01-09", dimensions=None)
    home.run("metric", "build", "revenue", "--through", "2026-01-12")
    reads = [f"metric {verb} revenue 2026-01-10" for verb in ("history", "explain")]
    return ["sql 'select * from orders'", "sql 'select * from lines'", "metric show revenue", *reads]


def write(home, has_migrations, has_metrics):
    from platform_assets_tests.home import HEADER, extra, item, purchase

    home.settings("gmv: {start_date: 2026-01-09}")
    home.source(options="validation_error_threshold=0.5")
    home.drop(
        HEADER + "1,Ana,1.00,2026-01-25\n2,João,x,2026-01-25\n3,Rui,3.00,2026-01-25\n4,Mei,4.00,never\n", "t1.csv"
    )
    home.drop(HEADER + "2,João,2.00,2026-01-25\n3,Rui,3.50,2026-01-26\n", "t2.csv")
    home.drop(HEADER + "5,Eva,x,2026-01-25\n", "t3.csv")
    home.drop_feeds([purchase(1), purchase(2, amount="7.25", released=11)], [extra(1)], [item(1)])
    home.run("ingest", exits=1)
    home.run("gmv", "build", "--through", "2026-01-12")
    home.drop_feeds([purchase(1, amount="90.00", released=12, arrived=13)], [extra(2, "internacional")])
    home.run("ingest")
    home.run("gmv", "build", "--through", "2026-01-12")
    readings = READINGS + (write_metric(home) if has_metrics else [])
    if not has_migrations:
        return readings
    for side, rows in (("old", "(1, 'a'), (2, 'b'), (3, 'c')"), ("new", "(1, 'a'), (2, 'B')")):
        with closing(sqlite3.connect(home.root / f"{side}.db")) as database:
            database.executescript(f"create table t (id int primary key, v text); insert into t values {rows}")
    sides = "source: {type: sqlite, database: ../old.db}\ntarget: {type: sqlite, database: ../new.db}"
    home.write("migrations/move.yml", sides + "\ntables: [{name: t, pk: id}]\n")
    home.run("validate", "--run-id", "first", exits=3)
    home.run(
        *[
            "validate",
            "--resume",
            "--run-id",
            "first",
            "--approve",
            "approved",
            "--approved-by",
            "lead",
            "--approval-reason",
            "known",
        ],
        exits=2,
    )
    return [*readings, "differences first", "gmv explain 2026-01-10"]


def _without_owner(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return None if "__pycache__" in entry.name else entry


if __name__ == "__main__":
    import shlex

    from platform_assets_tests.home import COMMAND, Home

    home = Home(Path(sys.argv[1]))
    commands = subprocess.check_output([*COMMAND, "--help"]).split()
    readings = write(home, b"validate" in commands, b"metric" in commands)
    home.write("expected.json", json.dumps({each: home.json(*shlex.split(each)) for each in readings}, indent=1))
    for folder in ("dagster", ".work"):
        shutil.rmtree(home.data / folder)
    with tarfile.open(PROJECTS / f"{sys.argv[2]}.tar.xz", "w:xz") as archive:
        archive.add(home.root, ".", filter=_without_owner)
