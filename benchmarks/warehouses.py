"""Loads the same customers into PostgreSQL and MariaDB with us and with each peer, and prints the ratios."""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

from customers import write_customers
from ingest import run_once
from tabulate import tabulate

sys.path.append(str(Path(__file__).parents[1]))
from platform_assets_tests.servers import SERVERS

# With its default of 128 MB, MariaDB takes many minutes to build a key in random order, whoever loads.
OPTIONS = {
    "postgresql": [],
    "mariadb": ["--innodb-buffer-pool-size=2G", "--innodb-log-file-size=1G", "--character-set-server=utf8mb4"],
}


def change_one_in_a_hundred(file: Path, changed: Path) -> None:
    with file.open(encoding="utf-8", newline="") as old, changed.open("w", encoding="utf-8", newline="") as new:
        rows = enumerate(csv.reader(old))
        csv.writer(new).writerows([*row[:4], "Moved", *row[5:]] if at % 100 == 1 else row for at, row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--server", choices=SERVERS, action="append")
    parser.add_argument("--only-ours", action="store_true")
    options, table = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        whole, tenth, resend = (Path(folder, f"{name}.csv") for name in ("whole", "tenth", "resend"))
        write_customers(whole, options.rows)
        write_customers(tenth, options.rows // 10)
        change_one_in_a_hundred(whole, resend)
        for name in options.server or SERVERS:
            with SERVERS[name](*OPTIONS[name]) as server:
                runs = {}

                def measure(label: str, way: str, model: str, file: Path, url: str = "", runs: dict = runs) -> str:
                    if way == "ours" or not options.only_ours:
                        server.administer("checkpoint" if server.driver.startswith("postgres") else "flush tables")
                        runs[label] = run_once(
                            "server_loaders.py", way, model, file, url := url or server.new_database()
                        )
                        print(server.driver, label, runs[label], file=sys.stderr)
                    return url

                loaded = measure("ours", "ours", "plain", whole)
                measure("ours, resend with 1% changed", "ours", "plain", resend, loaded)
                measure("ours, with validators", "ours", "validators", whole)
                measure("ours, with validators, a tenth", "ours", "validators", tenth)
                measure("row by row, with validators, a tenth", "row-by-row", "validators", tenth)
                measure("bare", "bare", "plain", whole)
                if name == "postgresql":
                    measure("dlt", "dlt", "plain", whole)
            pairs = {
                "bare": "ours",
                "dlt": "ours",
                "row by row, with validators, a tenth": "ours, with validators, a tenth",
            }
            if any(runs[peer]["table"] != runs[ours]["table"] for peer, ours in pairs.items() if peer in runs):
                sys.exit(f"The tables on {name} differ.")
            for label, run in runs.items():
                whole_file = run["seconds"] * (10 if label.startswith("row by row") else 1)
                ratios = [whole_file / runs[ours]["seconds"] for ours in ("ours", "ours, with validators")]
                table.append([name, label, run["seconds"], run["peak_mb"], *([] if "ours" in label else ratios)])
    print(tabulate(table, ["server", "load", "s", "MB", "ratio", "with validators"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
