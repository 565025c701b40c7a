"""Reconciles a table of ten columns with us and with each peer, each in a new process, and prints the ratios."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import sqlalchemy as sa
from tabulate import tabulate
from warehouses import OPTIONS, SERVERS

PEERS = Path(sys.prefix) / "peers/bin/python"
PLANTED = 5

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


def measure(way: str, source: str, target: str, repeats: int) -> dict:
    """The run with the median time."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            urls = (re.sub(r"\+\w+:", ":", url) for url in (source, target))
            command = [
                sys.executable if "ours" in way else PEERS,
                Path(__file__).with_name("reconcilers.py"),
                way,
                *urls,
                folder,
            ]
            runs.append(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1]))
    return sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="of us and reladiff; the rest run once")
    options, table = parser.parse_args(), []
    with (
        SERVERS["postgresql"]("-cshared_buffers=2GB") as postgresql,
        SERVERS["mariadb"](*OPTIONS["mariadb"]) as mariadb,
    ):
        for rows in (options.rows // 10, options.rows):
            few = [
                f"update t set amount = amount + 0.01 where id in ({rows // 7}, {rows // 3})",
                f"update t set city = 'Elsewhere' where id in ({rows // 2}, {rows - 9})",
                f"delete from t where id = {rows // 5}",
            ]
            source = filled(postgresql.new_database(), rows)
            cases = {
                "PostgreSQL": (
                    filled(postgresql.new_database(), rows, *few),
                    PLANTED,
                    ["ours, all six families", "reladiff"],
                ),
                "MariaDB": (
                    filled(mariadb.new_database(), rows, *few),
                    PLANTED,
                    ["ours, all six families", "datacompy, pandas", "datacompy, polars and connectorx"],
                ),
                "PostgreSQL, every row differs": (
                    filled(postgresql.new_database(), rows, "update t set name = upper(name) || '!'"),
                    rows,
                    ["ours, all six families"],
                ),
            }
            postgresql.administer("checkpoint")
            for name, (target, differing, others) in cases.items():
                seconds = {}
                for way in ("ours", *others):
                    run = measure(
                        way, source, target, options.repeats if way in ("ours", "reladiff") and differing < rows else 1
                    )
                    if run["rows"] != differing:
                        sys.exit(f"{way} found {run['rows']} rows that differ in {name}, and there are {differing}.")
                    seconds[way] = run["seconds"]
                    table.append([rows, name, way, run["seconds"], run["peak_mb"], run["seconds"] / seconds["ours"]])
                    print(*table[-1], file=sys.stderr)
    print(tabulate(table, ["rows", "target", "way", "s", "MB", "times ours"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
