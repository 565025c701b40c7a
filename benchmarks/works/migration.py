"""Checks 2M rows of ten columns, with us and with each peer, and 300 small tables."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import sqlalchemy as sa
from measuring import Line, Measured, agree, measure, median
from works.loading import MARIADB

from platform_assets.migration.run.previous_runs import PreviousRuns
from platform_assets.services.migration.validate import open_run_store
from platform_assets_tests.home import Home
from platform_assets_tests.servers import SERVERS

PEERS = Path(sys.prefix) / "peers/bin/python"
COUNT, SMALL_TABLES, SMALL_ROWS = 2_000_000, 300, 100

TABLE = """create table {table} (id bigint primary key, name varchar(40), email varchar(80), city varchar(40), amount decimal(12, 2),
    quantity int, sold date, seen {moment}, active smallint, note varchar(80))"""
ROWS = """insert into {table} select n, left(md5(concat(n, 'a')), 12), concat('user', n, '@example.com'), concat('City ', mod(n, 977)),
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


def filled(url: str, rows: int, *changes: str, table: str = "t") -> str:
    engine = sa.make_url(url).get_backend_name()
    made = (statement.format(table=table, **SPELLINGS[engine]).format(rows=rows) for statement in (TABLE, ROWS))
    execute(url, *made, *changes, f"vacuum analyze {table}" if engine == "postgresql" else f"analyze table {table}")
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
        in_postgresql, in_mariadb = (filled(each.new_database(), rows, *few) for each in (postgresql, mariadb))
        works = {  # Our way comes first.
            "Reconcile, PostgreSQL to PostgreSQL": (in_postgresql, ["ours", "reladiff"]),
            "All check families, PostgreSQL to PostgreSQL": (in_postgresql, ["ours, all families", "reladiff"]),
            "Reconcile, PostgreSQL to MariaDB": (
                in_mariadb,
                ["ours", "datacompy, pandas", "datacompy, polars and connectorx"],
            ),
        }
        postgresql.administer("checkpoint")
        for work, (target, ways) in works.items():
            ours = None
            for way in ways:
                run = median(partial(_reconcile, way, source, target), repeats)
                agree(f"{work} by {way}", [sorted(planted), run.result])
                yield Line(work, way, run, ours)
                ours = ours or run


def _cpu_of_ended_children(process: int | str = "self") -> float:
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[13:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def small_tables(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    """The CPU seconds of the whole `validate` command, with every family and its reports. One cell differs."""
    names, home = [f"t{number}" for number in range(int(SMALL_TABLES * scale))], Home(folder)
    with SERVERS["postgresql"]() as server:
        urls = {side: server.new_database() for side in ("source", "target")}
        for url, name in product(urls.values(), names):
            filled(url, SMALL_ROWS, table=name)
        execute(urls["target"], "update t0 set city = 'Elsewhere' where id = 7")
        ends = {side: {"type": "postgresql", "connection_string": url} for side, url in urls.items()}
        config = home.write("move.yml", json.dumps(ends | {"tables": [{"name": name, "pk": "id"} for name in names]}))

        def validate() -> Measured:
            before = _cpu_of_ended_children(), _cpu_of_ended_children(server.process.pid)
            command = [sys.executable, "-m", "platform_assets", "validate", "-c", str(config), "--force"]
            subprocess.run(command, cwd=folder, env=home.environment, capture_output=True)
            time.sleep(1)  # For the server's sessions to end.
            return Measured(
                _cpu_of_ended_children() - before[0], result=_cpu_of_ended_children(server.process.pid) - before[1]
            )

        ours = median(validate, repeats)
    run_store = open_run_store(home.project)
    run = run_store.read(PreviousRuns.of(home.project, config.name).latest())
    found = {name: table.differences for name, table in run.tables.items()}
    agree("small tables", [(dict.fromkeys(names, 0) | {"t0": 1}, []), (found, run.errors)])
    yield Line("300 small tables", "ours, in CPU seconds", Measured(ours.seconds))
    yield Line("300 small tables", "the server, in CPU seconds", Measured(ours.result))
