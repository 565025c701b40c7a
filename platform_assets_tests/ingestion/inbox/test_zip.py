"""Zip archives in the inbox."""

import io
import zipfile

import pytest

from platform_assets.core import limits
from platform_assets.core.errors import CouldNotRun
from platform_assets.ingestion.inbox import archiving
from platform_assets.ingestion.inbox.zip_format import read_contents
from platform_assets.ingestion.inbox.zip_members import ZipFolder, Zips
from platform_assets_tests.ingestion.inbox.test_folders import declare, queued

ONE, TWO = "id\n1\n", "id\n2\n"


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_zip_leaves_once_every_member_has_its_outcome(home):
    declare(home, "t*")
    members = {"a/t.csv": ONE, "b/t.csv": "x\n1\n", "b/": "", "u.csv": TWO, "__MACOSX/._t.csv": "\0"}
    delivery = home.drop(zipped(members), "t.zip")
    assert [(load.source_filename, load.kept_path) for load in home.ingest().loads] == [
        ("t.zip/a/t.csv", "archive/t_zip/a/t.csv"),
        ("t.zip/b/t.csv", "rejected/t_zip/b/t.csv"),
    ]
    files, (unmatched,) = queued(home)
    assert (files, unmatched.source_filename, delivery.exists()) == ([], "t.zip/u.csv", True)
    assert queued(home, delivery)[0] == ["t.zip/a/t.csv", "t.zip/b/t.csv"]

    declare(home, "u*", name="u")
    assert [load.source for load in home.ingest().loads] == ["u"]
    assert (home.rows(columns="id"), home.rows("u", "id"), home.names("inbox")) == (["1"], ["2"], [])
    (home.data / "archive/t.zip").rename(delivery)
    assert len(queued(home)[0]) == 3


@pytest.mark.parametrize(
    ("owner", "step"), [(ZipFolder, "delete"), (archiving, "_archive_finished_zip"), (Zips, "forget")]
)
def test_a_stop_between_any_two_steps_neither_loses_nor_doubles(home, monkeypatch, owner, step):
    def stop(*_):
        raise CouldNotRun("Stopped.")

    declare(home, "t*", grain=())
    home.drop(zipped({"t1.csv": ONE, "t2.csv": TWO}), "d.zip")
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, stop)
        assert home.ingest().errors
    assert home.ingest().errors == []
    assert ([load.status for load in home.log()], home.rows(columns="id")) == (["loaded"] * 2, ["1", "2"])
    assert (home.names("inbox"), home.names("archive")) == ([], ["d.zip", "t1.csv", "t2.csv"])
    assert Zips(home.project).finished() == {}


def test_zips_that_cannot_be_trusted_are_refused_from_their_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED", 1000)
    encrypted = bytearray(zipped({"t.csv": ONE}))
    encrypted[encrypted.index(b"PK\1\2") + 8] |= 1
    holding_a_workbook = zipped({"t.xlsx": zipped({"t.csv": ONE})})
    cases = [
        *((zipped({name: ONE}), "leads outside") for name in ("../t.csv", "/t.csv", "a\\..\\..\\t.csv", "C:/t.csv")),
        (zipped({"t.csv": ONE, "./T.csv": TWO}), "more than once"),
        (encrypted, "encrypted"),
        (zipped({"t.csv": ONE}, zipfile.ZIP_BZIP2), "Deflate"),
        (zipped({"t.csv": "0" * 10**6}, zipfile.ZIP_DEFLATED), "times its size"),
        (zipped(dict.fromkeys(map(str, range(limits.ZIP_MEMBERS + 1)), "")), "5,000 files"),
        (zipped({f"{number}{'n' * 60_000}": "" for number in range(80)}), "5,000 files"),
        (zipped({"t.csv": ONE})[:-30], "cut off"),
        (holding_a_workbook[: holding_a_workbook.rindex(b"PK\1\2")], "cut off"),
    ]
    for content, cause in cases:
        (tmp_path / "d.zip").write_bytes(content)
        assert cause in str(read_contents(tmp_path / "d.zip").refusal)


def test_a_zip_that_is_open_for_writing_waits(home):
    declare(home, "t*")
    with home.drop(zipped({"t.csv": ONE}), "d.zip").open("ab"):
        files, (report,) = queued(home)
    assert (files, report.status, queued(home)) == ([], "waiting", (["d.zip/t.csv"], []))


def test_what_is_refused_changes_no_row_and_is_kept(home):
    declare(home, "t*")
    home.drop(zipped({"t1.csv": ONE, "../t2.csv": TWO}), "1.zip")
    home.drop(zipped({"t.csv": ONE}).replace(ONE.encode(), TWO.encode()), "2.zip")
    home.drop(b"PK", "3.zip")
    home.drop(zipped({"t.zip": zipped({"t.csv": ONE})}), "4.zip")
    home.drop(zipped({"t.csv": ONE}), "old/5.zip")
    outside, damaged = home.ingest().loads
    assert (outside.kept_path, "leads outside" in outside.message) == ("rejected/1.zip", True)
    assert (damaged.status, "CRC" in damaged.message, home.rows()) == ("rejected", True, [])
    assert [(load.source_filename, load.status) for load in queued(home)[1]] == [
        ("3.zip", "rejected"),
        ("4.zip/t.zip", "unmatched"),
        ("old/5.zip/t.csv", "unmatched"),
    ]
    assert (list(home.root.rglob("t2.csv")), home.names("archive")) == ([], ["2.zip"])
