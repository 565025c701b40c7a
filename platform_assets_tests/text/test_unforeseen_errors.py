"""An error that no one foresaw may quote a secret. Neither the terminal nor Dagster's log then has it."""

from platform_assets_tests.home import HEADER

RAISING = """import os
def fail(cell):
    raise KeyError("postgresql://u:hunter2@db/x " + os.environ["SOME_TOKEN"])"""


def test_in_a_run(home):
    home.source(
        "id: int; name: str; amount: Money; day: date",
        above=f"{RAISING}\nfrom platform_assets.ingestion import merging\nmerging.merge = lambda *_: fail(1)",
    )
    home.drop(HEADER + "1,Ana,1.00,2026-01-25\n")
    said = home.run("ingest", exits=4, SOME_TOKEN="hunter3").stderr
    assert ("KeyError" in said, "postgresql://u:***@db/x ***" in said) == (True, True)
    assert [path for path in home.data.rglob("*") if path.is_file() and b"hunter3" in path.read_bytes()] == []


def test_outside_a_run(home):
    home.source(above=f"{RAISING}\nfrom platform_assets.ingestion import inbox\ninbox.assign = lambda *_: fail(1)")
    assert "postgresql://u:***@db/x ***" in home.run("ingest", exits=4, SOME_TOKEN="hunter3").stderr
