"""Many of everything: small files that arrive at once, sources, and tables."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import dagster as dg
import duckdb
from measuring import Line, Measured, agree

from platform_assets_tests.home import HEADER, Home

FILES, ROWS_EACH, SOURCES = 2000, 20, 200


@contextmanager
def _daemon(home: Home) -> Iterator[dg.DagsterInstance]:
    home.run("init")
    environment = home.environment | {"DAGSTER_HOME": str(home.data / "dagster")}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        ["dagster-daemon", "run"], cwd=home.root, env=environment, process_group=0, **quiet
    ) as daemon:
        try:
            yield dg.DagsterInstance.from_config(environment["DAGSTER_HOME"])
        finally:
            os.killpg(daemon.pid, signal.SIGKILL)


def _ticks(instance: dg.DagsterInstance) -> list:
    states = instance.all_instigator_state()
    return [tick for state in states for tick in instance.get_ticks(state.instigator_origin_id, state.selector_id)]


def small_files(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    """With the daemon running: from the files' arrival to the end of the last run, the quiet period included."""
    count, home = int(FILES * scale), Home(folder)
    home.source()
    with _daemon(home) as instance:
        while not _ticks(instance):
            time.sleep(1)
        started = time.perf_counter()
        for file in range(count):
            rows = (f"{file * ROWS_EACH + row},Name {row},{row}.50,2026-01-01\n" for row in range(ROWS_EACH))
            home.drop(HEADER + "".join(rows), f"t{file}.csv")
        while any(home.project.inbox.iterdir()) or not all(run.is_finished for run in instance.get_runs()):
            if time.perf_counter() > started + 900:
                sys.exit("The small files have not loaded after 15 minutes.")
            time.sleep(1)
        seconds, ticks = time.perf_counter() - started, _ticks(instance)
    failed = [tick for tick in ticks if tick.is_failure]
    if failed:
        sys.exit(f"A sensor tick failed: {failed[0].error}")
    counts = "select (select count(*) from t), (select count(*) from file_load_log)"
    with duckdb.connect(home.project.warehouse) as database:
        agree("small files", [(count * ROWS_EACH, count), database.execute(counts).fetchone()])
    yield Line("2,000 small files at once", "ours", Measured(seconds))
    longest = max(tick.end_timestamp - tick.timestamp for tick in ticks if tick.end_timestamp)
    yield Line("2,000 small files at once", "the longest sensor tick", Measured(longest))


def definitions(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    """A whole process that loads what a code server does, imports included."""
    count, home = int(SOURCES * scale), Home(folder)
    for number in range(count):
        home.source(name=f"t{number}_")
    for side in ("old", "new"):
        with closing(sqlite3.connect(folder / f"{side}.db")) as database:
            database.executescript("".join(f"create table t{number} (id int primary key);" for number in range(count)))
    tables = ", ".join(f"{{name: t{number}, pk: id}}" for number in range(count))
    sides = "source: {type: sqlite, database: ../old.db}\ntarget: {type: sqlite, database: ../new.db}"
    home.write("migrations/move.yml", f"{sides}\ntables: [{tables}]")
    script = (
        "from platform_assets.definitions import defs; repository = defs.get_repository_def(); "
        "repository.load_all_definitions(); "
        "print(sum(key.path[0] in ('warehouse', 'migration') for key in repository.asset_graph.get_all_asset_keys()))"
    )
    for _ in range(2):  # The first compiles the sources.
        started = time.perf_counter()
        done = subprocess.run([sys.executable, "-c", script], cwd=folder, check=True, stdout=subprocess.PIPE)
    agree(
        "definitions", [2 * count + 2, int(done.stdout)]
    )  # A migration also has go_live, and its database as a whole.
    yield Line("Definitions of 200 sources and 200 tables", "ours", Measured(time.perf_counter() - started))
