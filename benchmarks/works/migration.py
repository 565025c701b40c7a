"""Reconciles 2M rows of ten columns, with us and with each peer."""

import re
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from measuring import Line, Measured, agree, measure, median
from works.loading import MARIADB

from platform_assets_tests.servers import SERVERS

PEERS = Path(sys.prefix) / "peers/bin/python"
COUNT = 2_000_000

TABLE = """create table t (id bigint primary key, name varchar(40), email varchar(80), city varchar(40), amount decimal(12, 2),
    quantity int, sold date, seen {moment}, active smallint, note varchar(80))"""
ROWS = """insert into t select n, left(md5(concat(n, 'a')), 12), concat('user', n, '@example.com'), concat('City ', mod(n, 977)),
    mod(n * 37, 1000000) / 100.0, mod(n, 50), {day}, {second}, mod(n, 2), case when mod(n, 10) > 0 then md5(concat(n, 'b')) end
    from {numbers}"""
SPELLINGS = {
    "postgresql": {
        "moment": "timestamp",
        "day": "date '2020-01-01' + mod(n, 2000)::int",
        "second": "timestamp '2020-01-01' + n * interval '7 seconds'",
        "numbers": "generate_series(1, {rows}::bigint) n",
    },
    "mysql": {
        "moment": "datetime",
        "day": "date '2020-01-01' + interval mod(n, 2000) day",
        "second": "timestamp '2020-01-01 00:00:00' + interval n * 7 second",
        "numbers": "(select seq as n from seq_1_to_{rows}) numbers",
    },
}


def execute(url: str, *statements: str) -> None:
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as database:
        for statement in statements:
            database.exec_driver_sql(statement)


def filled(url: str, rows: int, *changes: str) -> str:
    engine = sa.make_url(url).get_backend_name()
    made = (statement.format(**SPELLINGS[engine]).format(rows=rows) for statement in (TABLE, ROWS))
    execute(url, *made, *changes, "vacuum analyze t" if engine == "postgresql" else "analyze table t")
    return url


def _reconcile(way: str, source: str, target: str) -> Measured:
    urls = (re.sub(r"\+\w+:", ":", url) for url in (source, target))
    with tempfile.TemporaryDirectory() as folder:
        return measure("reconcilers.py", way, *urls, folder, python=sys.executable if "ours" in way else PEERS)


def lines(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    rows = int(COUNT * scale)
    planted = rows // 7, rows // 3, rows // 2, rows - 9, rows // 5
    few = [
        f"update t set amount = amount + 0.01 where id in {planted[:2]}",
        f"update t set city = 'Elsewhere' where id in {planted[2:4]}",
        f"delete from t where id = {planted[4]}",
    ]
    with SERVERS["postgresql"]("-cshared_buffers=2GB") as postgresql, SERVERS["mariadb"](*MARIADB) as mariadb:
        source = filled(postgresql.new_database(), rows)
        targets = {
            "PostgreSQL": (filled(postgresql.new_database(), rows, *few), ["reladiff", "ours, all six families"]),
            "MariaDB": (
                filled(mariadb.new_database(), rows, *few),
                ["datacompy, pandas", "datacompy, polars and connectorx"],
            ),
        }
        postgresql.administer("checkpoint")
        for name, (target, others) in targets.items():
            work, ours = f"Reconcile, PostgreSQL to {name}", None
            for way in ("ours", *others):
                run = median(partial(_reconcile, way, source, target), repeats)
                agree(f"{work} by {way}", [sorted(planted), run.result])
                yield Line(work, way, run, ours)
                ours = ours or run
