"""An error that no one foresaw may quote a secret. Neither the terminal nor Dagster's log then has it."""

import os
import subprocess
import sys

import pytest

from platform_assets.core import redaction
from platform_assets.core.config import environment
from platform_assets_tests.home import HEADER

RAISING = """import os
def fail(cell):
    raise KeyError("postgresql://u:hunter2@db/x " + os.environ["SOME_TOKEN"])"""


def test_in_a_run(home):
    home.source(
        "id: int; name: str; amount: Money; day: date",
        above=f"{RAISING}\nfrom platform_assets.ingestion.load.table import writing\nwriting.write = lambda *_: fail(1)",
    )
    home.drop(HEADER + "1,Ana,1.00,2026-01-25\n")
    said = home.run("ingest", exits=4, SOME_TOKEN="hunter3").stderr
    assert ("KeyError" in said, "postgresql://u:***@db/x ***" in said) == (True, True)
    assert [path for path in home.data.rglob("*") if path.is_file() and b"hunter3" in path.read_bytes()] == []


def test_outside_a_run(home):
    home.source(
        above=f"{RAISING}\nfrom platform_assets.ingestion.inbox import incoming\nincoming.assign = lambda *_: fail(1)"
    )
    assert "postgresql://u:***@db/x ***" in home.run("ingest", exits=4, SOME_TOKEN="hunter3").stderr


def test_before_a_project_is_open():
    failing = "from platform_assets import cli; cli.cli.main = lambda **_: {}['hunter6']; cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", failing], env=os.environ | {"SOME_TOKEN": "hunter6"}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.split()[-1]) == (4, "'***'")


def test_a_secret_that_only_the_env_file_holds(home):
    home.source(
        above="from platform_assets.ingestion.inbox import incoming\nincoming.assign = lambda *_: {}['hunter4']"
    )
    home.write(".env", "OTHER_URL=postgresql://u:hunter4@db/x")
    assert "KeyError" in (said := home.run("ingest", exits=4).stderr)
    assert "hunter4" not in said


@pytest.mark.parametrize(
    ("variable", "text"),
    [
        ("DB_PASS=hunter5", "u%3Ahunter5"),
        ("db_pwd=hunter5", "'a\\nhunter5'"),
        ("A=postgresql://db/x?password=hunter5&sslmode=require", "hunter5"),
        ("A=host=db password=hunter5", "hunter5"),
        ("A=b", "mssql://db/x?pwd=hunter5"),
    ],
)
def test_wherever_a_secret_is_set_and_however_it_is_quoted(home, variable, text):
    home.write(".env.other", variable)
    environment.variables(home.root, "other")
    assert redaction.without_secrets(text) == text.replace("hunter5", "***")
