import os
import time
from dataclasses import replace

import pytest

from platform_assets.ingestion.inbox import archiving, incoming, late_writes, open_files, originals
from platform_assets.ingestion.inbox.quiet_period import Watch
from platform_assets.metrics.gold.publish import Held
from platform_assets.services import ingest
from platform_assets.services.doctor import archive
from platform_assets.services.sources import sources_of
from platform_assets_tests.home import extra, item, purchase

FIELDS = "amount: Money; id: int"
HALF, REST = "amount,id\n1.00,1\n2.00,2", "2\n3.00,3\n"
WHOLE = ["1|1.00", "3|3.00", "22|2.00"]


def find(home, *named):
    return ingest.find_files(home.project, sources_of(home.project), named)


def run(home, *named):
    return ingest.load_files(home.project, find(home, *named), "a run")


def statuses(loads):
    return [load.status for load in loads]


def diagnoses(home):
    return list(archive.check(home.project, "t", home.log()))


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@pytest.fixture
def unseen(monkeypatch):
    """As for a writer on another machine."""
    monkeypatch.setattr(open_files, "has_writer", lambda path: None)


def test_an_open_file_waits_with_the_files_behind_it(home):
    home.source(FIELDS)
    path = home.drop(HALF, "t1.csv")
    home.drop("amount,id\n9.00,9\n", "t2.csv")
    with path.open("a") as writer:
        outcome = run(home)
        assert (outcome.loads, outcome.errors, statuses(outcome.waiting)) == ([], [], ["waiting"] * 2)
        assert "t1.csv is open for writing" in outcome.waiting[0].message
        assert "open for writing" in run(home, str(path)).errors[0]
        assert Watch().stable_files(find(home).files, 0, 0) == {}
        writer.write(REST)
    with path.open():
        assert statuses(run(home).loads) == ["loaded"] * 2
    assert home.rows(columns="id, amount") == ["1|1.00", "3|3.00", "9|9.00", "22|2.00"]


def test_without_a_lease_the_processes_are_asked(home, monkeypatch):
    monkeypatch.setattr(open_files, "_is_on_network", lambda device: True)
    written, read = home.drop("", "a.csv"), home.drop("", "b.csv")
    open_files._open_for_writing.cache_clear()
    with written.open("a"), read.open():
        assert open_files.has_writer(written)
        monkeypatch.setattr(open_files, "_refuses_lease", lambda path: None)
        assert open_files.has_writer(read) is None


@pytest.mark.parametrize(
    ("options", "grain", "cut", "first"),
    [
        ("", ["id"], 0, "undone"),
        ("full_replacement=True", ["id"], 0, "undone"),
        ("append=True, same_name='append'", [], 0, "undone"),
        ("append=True, replace_by=['id']", [], 0, "undone"),
        ("append=True, same_name='append'", [], 3, "dismissed"),
    ],
)
def test_a_file_that_changes_in_the_archive_takes_the_place_of_its_half(home, unseen, options, grain, cut, first):
    home.source(FIELDS, options, grain=grain)
    half = HALF[: len(HALF) - cut]
    with home.drop(half).open("a") as writer:
        run(home)
        writer.write((HALF + REST).removeprefix(half))
    assert "Run `ingest`" in diagnoses(home)[0][1]
    stale = find(home)
    assert "in place of load 1" in run(home).loads[0].message
    assert ingest.load_files(home.project, stale, "a slower run").loads == []
    assert (home.rows(columns="id, amount"), statuses(home.log())) == (WHOLE, [first, "loaded"])
    assert (find(home).files, home.dlq(), [status for status, _ in diagnoses(home)]) == ({}, [], ["ok"])


@pytest.mark.parametrize("saved", [HALF.replace("\n", "\r\n"), HALF + "\n"])
def test_saving_an_old_archived_file_overwrites_no_newer_row(home, saved):
    home.source(FIELDS)
    old = home.data / home.load(HALF, "t1.csv").kept_path
    home.load("amount,id\n9.00,1\n", "t2.csv")
    old.write_text(saved)
    home.drop("amount,id\n3.00,3\n", "t3.csv")
    assert "newer rows of load 2" in run(home).errors[0]
    assert (home.rows(columns="id, amount"), statuses(home.log())) == (["1|9.00", "2|2.00", "3|3.00"], ["loaded"] * 3)
    old.write_text(HALF + REST)
    assert "newer than load 2" in run(home).loads[0].message


def test_saving_a_duplicate_or_an_undone_file_loads_nothing(home):
    home.source(FIELDS, "append=True, same_name='append'", grain=[])
    loads = [home.load(HALF), home.load(HALF)]
    home.undo(1)
    for load in loads:
        append(home.data / load.kept_path, "\n")
    assert (len(run(home).errors), home.rows()) == (2, [])


def test_a_half_that_was_a_duplicate_leaves_its_original_alone(home):
    home.source(FIELDS)
    home.load(HALF)
    home.load(HALF)
    append(home.data / "duplicates/t.csv", REST)
    home.drop("amount,id\n9.00,1\n")
    queue = find(home)
    watch = Watch()
    watch.stable_files(queue.files, 5, 0)
    assert len(watch.stable_files(queue.files, 5, 5)["t"]) == 2
    run(home)
    assert statuses(home.log()) == ["loaded", "duplicate", "loaded", "loaded"]
    assert home.rows(columns="id, amount") == ["1|9.00", "2|2.00", "3|3.00", "22|2.00"]


@pytest.mark.parametrize("when", ["before the move", "after the move", "on another device"])
def test_no_write_around_the_move_is_lost(home, unseen, monkeypatch, when):
    home.source(FIELDS, "append=True, same_name='append'", grain=[])
    move_file = archiving.move_file

    def interrupted(*arguments):
        monkeypatch.setattr(archiving, "move_file", move_file)
        if when == "after the move":
            move_file(*arguments)
        raise PermissionError

    monkeypatch.setattr(originals, "_is_same_mount", lambda *paths: when != "on another device")
    monkeypatch.setattr(archiving, "move_file", interrupted)
    with home.drop(HALF).open("a") as writer:
        assert run(home).errors
        writer.write(REST)
    assert run(home).errors == []
    assert (home.rows(columns="id, amount"), find(home).files) == (WHOLE, {})
    assert (home.data / home.log()[-1].kept_path).read_text() == HALF + REST
    if when == "on another device":
        assert home.names("inbox") == ["t.csv"]
        with home.stores() as stores:
            for file in late_writes.watched_files(stores.state, ["t"]):
                late_writes.watch(stores.state, replace(file, expires_at=file.expires_at and 1))
            originals.delete_expired(stores.state, "t")
        assert list((home.data / "inbox" / originals.FOLDER).iterdir()) == []
    assert home.names("inbox") == []


def test_gold_is_held_until_a_changed_feed_has_loaded_whole(home):
    home.feed([purchase(1)], [extra(1), extra(2)], [item(1), item(2)])
    append(home.data / "archive/purchase_1.csv", purchase(2) + "\n")
    held = home.build()
    assert isinstance(held, Held)
    assert "purchase_1.csv" in str(held)
    run(home)
    home.build()
    assert "200.00" in home.gmv()[0]


def test_only_content_counts_and_doctor_hashes_every_file(home, monkeypatch):
    home.source(FIELDS)
    touched, forged, deleted = (home.data / home.load(f"amount,id\n1.00,{n}\n", f"t{n}.csv").kept_path for n in "123")
    os.utime(touched, (1, 1))
    before = forged.stat()
    forged.write_text("amount,id\n7.00,2\n")
    os.utime(forged, ns=(before.st_atime_ns, before.st_mtime_ns))
    deleted.unlink()
    (fault, summary) = diagnoses(home)
    assert (fault[0], "t2.csv is not the file" in fault[1], summary[0]) == ("fault", True, "ok")
    monkeypatch.delattr(incoming.LocalFile, "sha256")
    assert find(home).files == {}


@pytest.mark.parametrize(("writes", "ready"), [(2, 1), (99, 0)])
def test_a_run_from_the_ui_waits_out_the_quiet_period(home, monkeypatch, writes, ready):
    home.source(FIELDS)
    path, slept = home.drop(HALF), []

    def sleep(seconds):
        slept.append(seconds)
        if len(slept) <= writes:
            append(path, "0")

    monkeypatch.setattr(time, "sleep", sleep)
    queue = ingest.wait_until_quiet(lambda: find(home), 30)
    assert (len(queue.files["t"]), len(queue.waiting)) == (ready, 1 - ready)
    assert len(slept) == min(writes + 1, ingest.MAX_QUIET_PERIODS)


def test_a_changed_file_loads_under_no_name_when_someone_forces_another(home):
    home.source(FIELDS)
    home.load(HALF)
    append(home.root / "data/archive/t.csv", REST)
    home.drop("amount,id\n9.00,9\n", "t2.csv")
    loads = ingest.load_files(home.project, find(home), "a run", force=True, by="Carl").loads
    assert [(load.source_filename, load.loaded_by) for load in loads] == [("t.csv", None), ("t2.csv", "Carl")]
