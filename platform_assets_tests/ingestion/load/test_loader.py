import errno
import logging
import threading
from datetime import datetime, timedelta

import pytest

from platform_assets.ingestion.inbox import archiving
from platform_assets.ingestion.inbox.freshness import overdue
from platform_assets.ingestion.load import loader
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.staging import stage as staging
from platform_assets.services.sources import sources_of
from platform_assets.storage import lake_files
from platform_assets_tests.home import HEADER

ANA = HEADER + "1,Ana,1.00,2026-01-25\n"


def failing(monkeypatch, module, name, code, times):
    """Makes a function fail at first, and returns the list of its calls."""
    real, calls = getattr(module, name), []

    def flaky(*arguments):
        calls.append(arguments)
        if len(calls) <= times:
            raise OSError(code, "the share is away")
        return real(*arguments)

    monkeypatch.setattr(module, name, flaky)
    monkeypatch.setattr(loader, "FIRST_BACKOFF_SECONDS", 0.01)
    return calls


def test_files_of_different_sources_are_read_at_the_same_time(home, monkeypatch):
    both, stage = threading.Barrier(2, timeout=60), loader.stage
    monkeypatch.setattr(loader, "stage", lambda *arguments: (both.wait(), stage(*arguments))[1])
    for name in ("a", "b"):
        home.source(name=name)
        home.drop(ANA, f"{name}.csv")
    assert [load.inserted for load in home.ingest().loads] == [1, 1]


@pytest.mark.parametrize(("module", "name"), [(loader, "stage"), (lake_files, "move"), (archiving, "move_file")])
def test_a_transient_error_is_retried_with_backoff_and_loads_once(home, monkeypatch, caplog, module, name):
    failing(monkeypatch, module, name, errno.ESTALE, times=2)
    assert home.load(ANA).inserted == 1
    assert ([load.status for load in home.log()], home.names("archive")) == (["loaded"], ["t.csv"])
    assert [message.rpartition(" in ")[2] for message in caplog.messages] == ["0.01 s.", "0.02 s."]


@pytest.mark.parametrize(("code", "tries"), [(errno.EIO, 4), (errno.EACCES, 1)])
def test_a_lasting_error_leaves_the_file_waiting(home, monkeypatch, code, tries):
    home.source()
    home.drop(ANA)
    calls = failing(monkeypatch, loader, "stage", code, times=99)
    assert "t.csv stays where it is" in home.ingest().errors[0]
    assert (len(calls), home.names("inbox")) == (tries, ["t.csv"])


def test_bad_data_is_not_retried(home, monkeypatch):
    calls = failing(monkeypatch, loader, "stage", errno.EIO, times=0)
    assert (home.load(ANA + "2,Bi").status, len(calls)) == ("rejected", 1)


def test_a_long_load_shows_progress(home, monkeypatch, caplog):
    monkeypatch.setattr(staging, "PROGRESS_SECONDS", 0)
    with caplog.at_level(logging.INFO):
        home.load(ANA)
    assert "t.csv: 1 row read, 0 bad." in caplog.messages


@pytest.mark.parametrize(
    ("options", "hours_ago", "late"),
    [
        ("expected_within=timedelta(hours=5)", 4, False),
        ("expected_within=timedelta(hours=5)", 6, True),
        ("expected_by='0 9 * * *'", 26, False),
        ("expected_by='0 9 * * *'", 28, True),
        ("expected_by='0 9 * * *', expected_within=timedelta(hours=6)", 8, False),
        ("expected_by='0 9 * * *', expected_within=timedelta(hours=6)", 10, True),
        ("expected_by='0 13 * * 1-5', expected_within=timedelta(hours=6)", 72, False),
    ],
)
def test_a_file_is_overdue_only_past_its_time(home, options, hours_ago, late):
    home.source(options=options)
    monday_noon = datetime(2026, 1, 26, 12)
    log = [
        Load("t", "t.csv", "loaded", started_at=monday_noon - timedelta(hours=hours_ago)),
        Load("t", "t.csv", "rejected", started_at=monday_noon),
        Load("t", "dlq-t-20260126-120000.xlsx", "loaded", started_at=monday_noon),
    ]
    assert bool(overdue(sources_of(home.project)[-1], log, monday_noon)) == late


def test_a_step_that_starts_again_forces_no_file_in_twice(home):
    rows = HEADER + "1,Ana,1.00,2026-01-25\n"
    home.load(rows)
    for _ in range(2):
        home.drop(rows)
        home.ingest(force=True, run_id="the same")
    assert [load.status for load in home.log()] == ["loaded", "loaded", "duplicate"]
