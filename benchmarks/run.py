"""Generates the data, runs us and each peer, checks that the results agree, and prints ratios and peak memory."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from tabulate import tabulate

sys.path.append(str(Path(__file__).parents[1]))  # The tests' servers.
from works import ages, crowds, gmv, loading, metric, migration, overheads, pulling, versions

WORKS = {
    "postgresql": loading.into_postgresql,
    "pull": pulling.lines,
    "gmv": gmv.lines,
    "metric": metric.lines,
    "versions": versions.lines,
    "reconcile": migration.lines,
    "small-tables": migration.small_tables,
    "small-files": crowds.small_files,
    "definitions": crowds.definitions,
    "loads": ages.loads,
    "overheads": overheads.lines,
}
WHEN_NAMED = {
    "duckdb": loading.into_duckdb,
    "mariadb": loading.into_mariadb,
    "scattered": gmv.with_scattered_ids,
    "spark": gmv.on_spark,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", help=f"default: {', '.join(WORKS)}; also {', '.join(WHEN_NAMED)}")
    parser.add_argument("--scale", type=float, action="append", help="a share of the full size; default: 0.1 and 1")
    parser.add_argument("--repeats", type=int, default=1, help="of each load and reconcile; the median counts")
    parser.add_argument("--quick", action="store_true", help="leave out the slow peers of a load")
    options, table = parser.parse_args(), []
    unknown = {*options.works} - {*WORKS, *WHEN_NAMED}
    if unknown:
        parser.error(f"there is no work {min(unknown)}")
    for name in options.works or WORKS:
        work = (WORKS | WHEN_NAMED)[name]
        if options.quick and work.__module__ == loading.__name__:
            work = partial(work, quick=True)
        for scale in options.scale or (0.1, 1):
            with tempfile.TemporaryDirectory() as folder:
                for line in work(Path(folder), scale, options.repeats):
                    run = line.measured
                    ratio = line.ours and run.seconds / line.ours.seconds
                    table.append([line.work, scale, line.way, run.seconds, ratio, run.start_up, run.peak_mb])
                    print(tabulate(table[-1:], tablefmt="plain", floatfmt=".2f"), file=sys.stderr)
    headers = ["work", "scale", "way", "s", "times ours", "start-up s", "peak MB"]
    print(tabulate(table, headers, "github", floatfmt=("", "g", "", ".1f", ".2f", ".1f", ".0f")))


if __name__ == "__main__":
    main()
