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

SLOW_PEERS = ("dlt", "keyed")

Load = Callable[..., Measured]


def _lines(work: str, load: Load, file: Path, repeats: int, peers: dict[str, str], quick: bool) -> Iterator[Line]:
    """Only the row-by-row loader runs validators. The other peers take the rows as they are."""
    plain = median(lambda: load("ours", "plain", file), repeats)
    cleaned = median(lambda: load("ours", "validators", file), repeats)
    yield Line(work, "ours, with validators", cleaned)
    yield Line(work, "ours, without", plain)
    if not quick:
        slow = load("row-by-row", "validators", file)
        agree(work, [cleaned.result, slow.result])
        yield Line(work, "row by row, with validators", slow, cleaned)
    for name, way in peers.items():
        if quick and way in SLOW_PEERS:
            continue
        peer = median(lambda way=way: load(way, "plain", file), repeats)
        agree(work, [plain.result, peer.result])
        yield Line(work, f"{name}, beside ours with validators", peer, cleaned)
        yield Line(work, f"{name}, beside ours without", peer, plain)


def _in_a_new_folder(script: str, way: str, model: str, file: Path, *more: str) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        return measure(script, way, model, file, folder, *more)


def into_duckdb(folder: Path, scale: float, repeats: int, quick: bool = False) -> Iterator[Line]:
    file = folder / "customers.csv"
    write_customers(file, int(ROWS * scale))
    yield from _lines(
        "DuckDB", lambda *given: _in_a_new_folder("loaders.py", *given), file, repeats, {"dlt": "dlt"}, quick
    )


def _change_one_in_a_hundred(file: Path, changed: Path) -> None:
    with file.open(encoding="utf-8", newline="") as old, changed.open("w", encoding="utf-8", newline="") as new:
        rows = enumerate(csv.reader(old))
        csv.writer(new).writerows([*row[:4], "Moved", *row[5:]] if at % 100 == 1 else row for at, row in rows)


def _into_server(
    name: str, folder: Path, scale: float, repeats: int, peers: dict[str, str], quick: bool
) -> Iterator[Line]:
    file = folder / "customers.csv"
    write_customers(file, int(ROWS * scale))
    resend = folder / "resend.csv"
    _change_one_in_a_hundred(file, resend)
    options = MARIADB if name == "MariaDB" else ()
    with SERVERS[name.lower()](*options) as server:
        loaded: list[tuple[str, Measured]] = []  # Each of our loads with validators, and its database.

        def load(way: str, model: str, sent: Path, url: str | None = None) -> Measured:
            server.administer("flush tables" if name == "MariaDB" else "checkpoint")
            url = url or server.new_database()
            measured = _in_a_new_folder("server_loaders.py", way, model, sent, url)
            if (way, model, sent) == ("ours", "validators", file):
                loaded.append((url, measured))
            return measured

        yield from _lines(name, load, file, repeats, peers, quick)
        urls, firsts = map(list, zip(*loaded, strict=True))
        again = median(lambda: load("ours", "validators", resend, urls.pop()), repeats)
        agree(name, [again.result, load("ours", "validators", resend).result])
        yield Line(name, "ours, sent again with 1% changed, beside its first load", again, median(firsts.pop, repeats))


def into_postgresql(folder: Path, scale: float, repeats: int, quick: bool = False) -> Iterator[Line]:
    return _into_server(
        "PostgreSQL",
        folder,
        scale,
        repeats,
        {"dlt": "dlt", "bare COPY, then the key": "bare", "bare COPY into a keyed table": "keyed"},
        quick,
    )


def into_mariadb(folder: Path, scale: float, repeats: int, quick: bool = False) -> Iterator[Line]:
    return _into_server("MariaDB", folder, scale, repeats, {"bare LOAD DATA": "bare"}, quick)
