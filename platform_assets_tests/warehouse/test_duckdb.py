import subprocess
import sys
from contextlib import contextmanager

import pytest

from platform_assets.core.errors import NewerFormat
from platform_assets_tests.home import COMMAND, HEADER

HOLD = "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=True); print(flush=True); input()"


@contextmanager
def analyst(home):
    command = [sys.executable, "-c", HOLD, home.project.warehouse]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.communicate(b"\n")


def test_an_open_connection_is_waited_for_then_named_and_the_file_stays(home):
    home.settings("ingest: {wait_seconds: 0.2}")
    home.load(HEADER)
    home.drop(HEADER + "1,Ana,1,2026-01-25\n")
    with analyst(home) as process:
        assert f"PID {process.pid}" in home.run("ingest", exits=4).stderr
    assert home.names("inbox") == ["t.csv"]
    assert home.ingest().loads[0].inserted == 1


def test_two_commands_at_once_load_each_file_once(home):
    home.source()
    for number in range(12):
        home.drop(HEADER + f"{number},Ana,1,2026-01-25\n", f"t_{number}.csv")
    both = [subprocess.Popen([*COMMAND, "ingest"], cwd=home.root, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait(200) for process in both] == [0, 0]
    assert ([load.status for load in home.log()], len(home.rows())) == (["loaded"] * 12, 12)


def test_a_newer_load_log_is_refused_and_left_alone(home):
    home.load(HEADER)
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("update file_load_log set format_version = 99")
    home.drop(HEADER + "1,Ana,1,2026-01-25\n")
    assert "format 99" in home.ingest().errors[0]
    with pytest.raises(NewerFormat):
        home.log()
    assert home.rows() == []
