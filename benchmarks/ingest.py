"""Loads the same customers into DuckDB with us and with each peer, each in a new process, and prints the ratios."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from customers import write_customers
from tabulate import tabulate


def run_once(script: str, way: str, model: str, file: Path, *more: str) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, Path(__file__).with_name(script), way, model, file, folder, *more]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def measure(way: str, model: str, file: Path, repeats: int) -> dict:
    """The run with the median time."""
    runs = [run_once("loaders.py", way, model, file) for _ in range(repeats)]
    return sorted(runs, key=lambda run: run["seconds"])[len(runs) // 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="of us and dlt; the row-by-row loader runs once")
    parser.add_argument("--quick", action="store_true", help="run the row-by-row loader on a tenth, and scale its time")
    options, table = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        tenth = {}
        for rows in (options.rows // 10, options.rows):
            write_customers(file := Path(folder, f"{rows}.csv"), rows)
            dlt = measure("dlt", "plain", file, options.repeats)
            for model in ("plain", "validators"):
                ours = measure("ours", model, file, options.repeats)
                scaled = options.quick and model in tenth
                peer = tenth[model] = tenth[model] if scaled else measure("row-by-row", model, file, 1)
                slow = peer["seconds"] * (10 if scaled else 1)
                agree = [
                    ours["table"][0] == rows,
                    scaled or ours["table"] == peer["table"],
                    model != "plain" or ours["table"] == dlt["table"],
                ]
                if not all(agree):
                    sys.exit(f"The tables differ for {rows} rows of the {model} model.")
                table.append(
                    {
                        "rows": rows,
                        "model": model,
                        "ours s": ours["seconds"],
                        "ours MB": ours["peak_mb"],
                        "row-by-row s": slow,
                        "ratio": slow / ours["seconds"],
                        "dlt s": dlt["seconds"],
                        "dlt MB": dlt["peak_mb"],
                        "dlt ratio": dlt["seconds"] / ours["seconds"],
                    }
                )
    print(tabulate(table, "keys", "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
