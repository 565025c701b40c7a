"""Pulls 2M customers from PostgreSQL into DuckDB, with us and with dlt's SQL source."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import psycopg
from measuring import Line, Measured, agree, measure, median
from ways.customers import PlainCustomer, write_customers

from platform_assets_tests.servers import SERVERS

ROWS = 2_000_000
WORK = "Pull from PostgreSQL"


def _fill(url: str, file: Path) -> None:
    columns = (f"{name} {'date' if name == 'subscription_date' else 'text'}" for name in PlainCustomer.model_fields)
    with psycopg.connect(url, autocommit=True) as database, file.open("rb") as stream:
        database.execute(f"create table customers ({', '.join(columns)})")
        with database.cursor().copy("copy customers from stdin (format csv, header)") as copy:
            while block := stream.read(2**20):
                copy.write(block)
        database.execute("alter table customers add primary key (customer_id)")
        database.execute("vacuum analyze customers")


def lines(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    file = folder / "customers.csv"
    write_customers(file, int(ROWS * scale))
    with SERVERS["postgresql"]() as server:
        url = "postgresql://" + server.new_database().partition("://")[2]
        _fill(url, file)
        folders: dict[str, str] = {}

        def first_pull(way: str) -> Measured:
            folders[way] = tempfile.mkdtemp(dir=folder)
            return measure("pullers.py", way, folders[way], url)

        ours = median(lambda: first_pull("ours"), repeats)
        yield Line(WORK, "ours, with validation and the check of the copy", ours)
        for name, way in {"dlt, with its pyarrow backend": "pyarrow", "dlt, as it comes": "sqlalchemy"}.items():
            peer = median(lambda way=way: first_pull(way), repeats)
            agree(WORK, [ours.result, peer.result])
            yield Line(WORK, name, peer, ours)
        with psycopg.connect(url) as database:
            database.execute("update customers set city = 'Moved' where hashtext(customer_id) % 100 = 0")
        yield Line(WORK, "ours, again with 1% changed", measure("pullers.py", "ours", folders["ours"], url))
