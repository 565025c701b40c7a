"""Loads 2M customers into a warehouse, with us and with each peer."""

import csv
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import Line, Measured, agree, measure, median
from ways.customers import write_customers

from platform_assets_tests.servers import SERVERS

ROWS = 2_000_000
# With its default of 128 MB, MariaDB takes many minutes to build a key in random order, whoever loads.
MARIADB = ["--innodb-buffer-pool-size=2G", "--innodb-log-file-size=1G", "--character-set-server=utf8mb4"]

Load = Callable[..., Measured]


def _lines(work: str, load: Load, file: Path, repeats: int, peers: dict[str, str]) -> Iterator[Line]:
    """Only the row-by-row loader runs validators. The other peers take the rows as they are."""
    plain = median(lambda: load("ours", "plain", file), repeats)
    cleaned = median(lambda: load("ours", "validators", file), repeats)
    yield Line(work, "ours, with validators", cleaned)
    yield Line(work, "ours, without", plain)
    slow = load("row-by-row", "validators", file)
    agree(work, [cleaned.result, slow.result])
    yield Line(work, "row by row, with validators", slow, cleaned)
    for name, way in peers.items():
        peer = median(lambda way=way: load(way, "plain", file), repeats)
        agree(work, [plain.result, peer.result])
        yield Line(work, f"{name}, beside ours with validators", peer, cleaned)
        yield Line(work, f"{name}, beside ours without", peer, plain)


def _in_a_new_folder(script: str, way: str, model: str, file: Path, *more: str) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        return measure(script, way, model, file, folder, *more)


def into_duckdb(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    file = folder / "customers.csv"
    write_customers(file, int(ROWS * scale))
    yield from _lines("DuckDB", lambda *given: _in_a_new_folder("loaders.py", *given), file, repeats, {"dlt": "dlt"})


def _change_one_in_a_hundred(file: Path, changed: Path) -> None:
    with file.open(encoding="utf-8", newline="") as old, changed.open("w", encoding="utf-8", newline="") as new:
        rows = enumerate(csv.reader(old))
        csv.writer(new).writerows([*row[:4], "Moved", *row[5:]] if at % 100 == 1 else row for at, row in rows)


def _into_server(name: str, folder: Path, scale: float, repeats: int, peers: dict[str, str]) -> Iterator[Line]:
    file = folder / "customers.csv"
    write_customers(file, int(ROWS * scale))
    resend = folder / "resend.csv"
    _change_one_in_a_hundred(file, resend)
    options = MARIADB if name == "MariaDB" else ()
    with SERVERS[name.lower()](*options) as server:
        urls = []

        def load(way: str, model: str, file: Path) -> Measured:
            server.administer("flush tables" if name == "MariaDB" else "checkpoint")
            urls.append(urls[0] if file == resend else server.new_database())
            return _in_a_new_folder("server_loaders.py", way, model, file, urls[-1])

        yield from _lines(name, load, file, repeats, peers)
        yield Line(name, "ours, sent again with 1% changed", load("ours", "plain", resend))


def into_postgresql(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    return _into_server(
        "PostgreSQL",
        folder,
        scale,
        repeats,
        {"dlt": "dlt", "bare COPY, then the key": "bare", "bare COPY into a keyed table": "keyed"},
    )


def into_mariadb(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    return _into_server("MariaDB", folder, scale, repeats, {"bare LOAD DATA": "bare"})
