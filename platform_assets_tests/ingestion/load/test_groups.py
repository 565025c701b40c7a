"""A feed's files commit in groups, with the outcomes that they would have one by one."""

import errno
import os
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from platform_assets.core.errors import NewerFormat
from platform_assets.core.state import open_state
from platform_assets.ingestion.inbox import archiving
from platform_assets.ingestion.load import load_log, loader
from platform_assets.ingestion.load.commit import group
from platform_assets.ingestion.load.outcome import IN_FLIGHT
from platform_assets.ingestion.staging import prefetch
from platform_assets.storage import lake_files
from platform_assets_tests.home import FEED_HEADERS, Home, purchase

NAMES = [f"purchase_{number}.csv" for number in range(4)]


def drop(home, files):
    for second, (name, rows) in enumerate(files.items()):
        os.utime(home.drop("\n".join([FEED_HEADERS["purchase"], *rows, ""]), name), (second, second))


def drop_four(home):
    drop(home, {name: [purchase(number + 1)] for number, name in enumerate(NAMES)})


def everything(home):
    log = [replace(load, started_at=None, finished_at=None, read_seconds=0) for load in home.log()]
    bronze = [pq.read_table(home.data / load.bronze_path).to_pylist() for load in log if load.bronze_path]
    return log, bronze, home.dlq(), [home.names(each) for each in ("inbox", "archive", "rejected", "duplicates")]


@pytest.fixture
def commits(monkeypatch):
    """How many loads each transaction logged."""
    sizes, record = [], load_log.record
    monkeypatch.setattr(load_log, "record", lambda session, *loads: (sizes.append(len(loads)), record(session, *loads)))
    return sizes


def test_groups_give_the_log_and_the_data_of_single_files(tmp_path, monkeypatch, commits):
    first = {
        "purchase_a.csv": [purchase(1)],
        "purchase_b.csv": [purchase(2)],
        "purchase_same_as_a.csv": [purchase(1)],
        "purchase_c.csv": [purchase(3)],
        "purchase_d.csv": [purchase(4)],
        "purchase_unreadable.csv": [purchase(5), '"6'],
        "purchase_e.csv": [purchase(7)],
        "purchase_f.csv": [purchase(8)],
        "purchase_bad.csv": [purchase(9, amount="x")],
        "purchase_g.csv": [purchase(10)],
        "purchase_fix.csv": [purchase(9)],
    }
    second = {
        "purchase_a.csv": [purchase(11)],
        "purchase_h.csv": [purchase(12)],
        "purchase_unreadable.csv": [purchase(5)],
        "purchase_same_as_b.csv": [purchase(2)],
        "purchase_i.csv": [purchase(13)],
        "purchase_j.csv": [purchase(14)],
    }

    def run(name):
        home = Home(tmp_path / name)
        for files in (first, second):
            drop(home, files)
            assert home.ingest(run_id="run").errors == []
        return everything(home)

    grouped = run("grouped")
    assert commits == [2, 1, 2, 1, 2, 1, 1, 1, 2, 1, 1, 2]
    monkeypatch.setattr(group, "takes_file", lambda *_: False)
    assert grouped == run("single")


def test_a_file_that_changes_after_it_was_read_ends_its_group_and_holds_the_later_ones(home, monkeypatch):
    def stage_then_grow(source, file, *given, stage=prefetch.stage):
        staged = stage(source, file, *given)
        if file.name == NAMES[2]:
            file.path.write_text(file.path.read_text() + purchase(9))
        return staged

    monkeypatch.setattr(prefetch, "stage", stage_then_grow)
    drop_four(home)
    assert f"{NAMES[2]} stays where it is, as does 1 later file. It changed" in home.ingest().errors[0]
    assert (home.names("archive"), home.names("inbox")) == (NAMES[:2], NAMES[2:])


def test_a_file_that_is_open_for_writing_ends_its_group(home):
    drop_four(home)
    with (home.data / "inbox" / NAMES[2]).open("a"):
        outcome = home.ingest()
    assert [[load.source_filename for load in each] for each in (outcome.loads, outcome.waiting)] == [
        NAMES[:2],
        NAMES[2:],
    ]


def test_a_slow_lake_ends_a_group_early(home, monkeypatch, commits):
    monkeypatch.setattr(group, "MAX_WRITE_SECONDS", -1)
    drop_four(home)
    assert [load.load_id for load in home.ingest().loads] == [1, 2, 3, 4]
    assert (commits, open_state(home.project).read(IN_FLIGHT)) == ([1] * 4, {})


@pytest.mark.parametrize("code", [errno.ESTALE, errno.EACCES], ids=["transient", "lasting"])
@pytest.mark.parametrize(("module", "name"), [(lake_files, "move"), (archiving, "move_file")])
def test_after_an_error_within_a_group_each_file_is_loaded_and_reported_once(home, monkeypatch, module, name, code):
    real, calls = getattr(module, name), []

    def failing_once(*given):
        calls.append(given)
        if len(calls) == 3:
            raise OSError(code, "the share is away")
        return real(*given)

    monkeypatch.setattr(module, name, failing_once)
    monkeypatch.setattr(loader, "FIRST_BACKOFF_SECONDS", 0.01)
    drop_four(home)
    first, second = home.ingest(), home.ingest()
    assert (bool(first.errors), second.errors) == (code == errno.EACCES, [])
    assert first.loads + second.loads == home.log()
    assert [(load.source_filename, load.status) for load in home.log()] == [(each, "loaded") for each in NAMES]
    assert (home.names("archive"), len(list(home.data.glob("bronze/*/*/*")))) == (NAMES, 4)


def test_a_later_release_s_intent_record_is_left_alone(home):
    drop_four(home)
    open_state(home.project).write(IN_FLIGHT, "purchase", {"format": 3})
    assert str(NewerFormat("The record of an interrupted load", 3, 2)) in home.ingest().errors[0]
    assert home.names("inbox") == NAMES
