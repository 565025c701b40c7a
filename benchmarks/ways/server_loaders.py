"""Loads one customer file into a database server, in one of several ways: `python server_loaders.py WAY MODEL FILE FOLDER URL`.

Its result is a fingerprint of the table that it left.
"""

import csv
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import loaders
import sqlalchemy as sa
from customers import MODELS
from loaders import NAMES
from stopwatch import report

Work = Callable[[], object]

COLUMNS = ", ".join(f"{name} {'date' if name == 'subscription_date' else 'varchar(255)'}" for name in NAMES)
KEYED = f"create table customers ({COLUMNS}, primary key (customer_id))"


def engine_of(url: sa.URL) -> sa.Engine:
    return sa.create_engine(url, connect_args={"local_infile": True} if is_mysql(url) else {})


def is_mysql(url: sa.URL) -> bool:
    return url.get_backend_name() == "mysql"


def ours(model: str, file: Path, folder: Path, url: sa.URL) -> Work:
    (folder / ".env").write_text(f"DATABASE_URL={url.render_as_string(hide_password=False)}\n")
    return loaders.ours(model, file, folder)[0]


def row_by_row(model: str, file: Path, folder: Path, url: sa.URL) -> Work:
    """csv and pydantic for each row, batches of inserts into a stage, and one merge."""
    if is_mysql(url):
        on_conflict = "on duplicate key update " + ", ".join(f"{name} = values({name})" for name in NAMES[1:])
    else:
        on_conflict = "on conflict (customer_id) do update set " + ", ".join(f"{n} = excluded.{n}" for n in NAMES[1:])

    def work() -> None:
        with engine_of(url).begin() as database, file.open(encoding="utf-8", newline="") as text:
            database.exec_driver_sql(KEYED)
            database.exec_driver_sql(f"create temporary table stage ({COLUMNS})")
            insert = f"insert into stage values ({', '.join(['%s'] * len(NAMES))})"
            rows = (tuple(MODELS[model].model_validate(row).model_dump().values()) for row in csv.DictReader(text))
            while batch := list(islice(rows, 100_000)):
                database.exec_driver_sql(insert, batch)
            database.exec_driver_sql(f"insert into customers select * from stage {on_conflict}")

    return work


def with_dlt(model: str, file: Path, folder: Path, url: sa.URL) -> Work:
    """CSV load files, which dlt sends by COPY."""
    import dlt

    destination = dlt.destinations.postgres(url.set(drivername="postgresql").render_as_string(hide_password=False))
    return loaders.dlt_run(file, folder, destination, "public", "csv")


def bare(model: str, file: Path, folder: Path, url: sa.URL, key_first: bool = False) -> Work:
    """COPY or LOAD DATA of the file as it is. PostgreSQL's manual advises adding the key afterwards."""

    def work() -> None:
        with engine_of(url).begin() as database, database.connection.cursor() as cursor:
            cursor.execute(KEYED if key_first or is_mysql(url) else f"create table customers ({COLUMNS})")
            if is_mysql(url):
                spelling = r"""fields terminated by ',' optionally enclosed by '"' lines terminated by '\r\n'"""
                cursor.execute(f"load data local infile %s into table customers {spelling} ignore 1 lines", [str(file)])
                return
            with cursor.copy("copy customers from stdin (format csv, header)") as copy, file.open("rb") as stream:
                while block := stream.read(2**20):
                    copy.write(block)
            if not key_first:
                cursor.execute(
                    "set maintenance_work_mem = '256MB'; alter table customers add primary key (customer_id)"
                )

    return work


def fingerprint(url: sa.URL) -> list[int]:
    digits = f"left(md5(concat_ws('|', {', '.join(NAMES)})), 8)"
    number = f"conv({digits}, 16, 10) + 0" if is_mysql(url) else f"('x' || {digits})::bit(32)::bigint"
    with engine_of(url).connect() as database:
        return [int(each) for each in database.exec_driver_sql(f"select count(*), sum({number}) from customers").one()]


WAYS = {"ours": ours, "row-by-row": row_by_row, "dlt": with_dlt, "bare": bare, "keyed": partial(bare, key_first=True)}

if __name__ == "__main__":
    way, model, file, folder, url = *sys.argv[1:5], sa.make_url(sys.argv[5])
    report(WAYS[way](model, Path(file), Path(folder), url), lambda: fingerprint(url))
