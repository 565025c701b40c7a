"""What Dagster costs: a command for one small file, and `dev` with nothing to do."""

import os
import resource
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from statistics import median

from measuring import Line, Measured, agree

from platform_assets.metrics.days import yesterday
from platform_assets_tests.home import COMMAND, HEADER, Home, extra, item, purchase

# For the servers to start, for the monitors' first run, and for the sensors to find the project idle.
SETTLING_SECONDS = 55
_EMPTY_PROJECT = "import dagster\ndefs = dagster.Definitions()\n"


def _timed(command: list[str], folder: Path) -> tuple[float, float, float]:
    """The seconds to its first line of output and to its end, and its CPU seconds."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        printed = time.perf_counter() - started
        process.stdout.read()
    if process.returncode:
        sys.exit(f"{command} failed.")
    ended, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return printed, ended, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _one_file(folder: Path, repeats: int) -> Iterator[Line]:
    home, ours, peer = Home(folder), [], []
    home.source()
    for number in range(max(repeats, 3) + 1):  # The first makes the warehouse and the instance.
        home.drop(HEADER + "".join(f"{number}{row:02},Ana,1.50,2026-01-01\n" for row in range(20)), f"t{number}.csv")
        ours.append(_timed([*COMMAND, "ingest"], folder))
        peer.append(_timed([sys.executable, "-c", "import dagster; print()"], folder))
    agree("one small file", [20 * len(ours), len(home.rows())])
    printed, ended, cpu = (Measured(median(each)) for each in zip(*ours[1:], strict=True))
    imported, _, import_cpu = (Measured(median(each)) for each in zip(*peer[1:], strict=True))
    work = "`ingest` of one small file"
    yield Line(work, "ours, until the result is printed", printed)
    yield Line(work, "ours, until its run is recorded", ended)
    yield Line(work, "`import dagster` alone", imported, printed)
    yield Line(f"{work}, CPU", "ours", cpu)
    yield Line(f"{work}, CPU", "`import dagster` alone", import_cpu, cpu)


@contextmanager
def _serving(command: list[str], folder: Path, **variables: str) -> Iterator[subprocess.Popen]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        command = [*command, "--port", str(free.getsockname()[1])]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=os.environ | variables, start_new_session=True, **quiet) as server:
        try:
            yield server
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def _cpu_seconds(server: subprocess.Popen) -> float:
    """Of each process in its session, and of their children that have ended. It needs Linux."""
    if server.poll() is not None:
        sys.exit(f"{server.args} has stopped.")
    ticks = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            if int(fields[3]) == server.pid:
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _idle_dev(folder: Path) -> Iterator[Line]:
    """With GMV published, beside a Dagster project that defines nothing. The hourly runs at :00 and :05 would count."""
    home, empty, sold = Home(folder / "ours"), Home(folder / "empty"), yesterday() - timedelta(days=2)
    home.settings(f"gmv: {{start_date: {sold}}}")
    home.source()
    home.feed([purchase(1, released=sold)], [extra(1)], [item(1)])
    subprocess.run([*COMMAND, "gmv", "build"], cwd=home.root, check=True, capture_output=True)
    empty.write("dagster.yaml", "telemetry: {enabled: false}")
    bare = [sys.executable, "-m", "dagster", "dev", "-f", str(empty.write("empty.py", _EMPTY_PROJECT))]
    with ExitStack() as stack:
        servers = [
            stack.enter_context(_serving([*COMMAND, "dev"], home.root)),
            stack.enter_context(_serving(bare, empty.root, DAGSTER_HOME=str(empty.root))),
        ]
        time.sleep(SETTLING_SECONDS)
        before = [_cpu_seconds(server) for server in servers]
        time.sleep(60)
        ours, peer = (Measured(_cpu_seconds(server) - spent) for server, spent in zip(servers, before, strict=True))
    yield Line("An idle `dev`, CPU a minute", "ours", ours)
    yield Line("An idle `dev`, CPU a minute", "an empty Dagster project", peer, ours)


def lines(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    if scale < 1:  # Neither has a size, so they run once.
        return
    yield from _one_file(folder / "one-file", repeats)
    yield from _idle_dev(folder)
