"""An inbox that lets files be read, and not moved or deleted."""

import errno
import os
from pathlib import Path
from types import SimpleNamespace

import paramiko
import pytest
from botocore.exceptions import ClientError

from platform_assets.ingestion.inbox import originals, undeleted
from platform_assets.services import ingest
from platform_assets.services.doctor import diagnose
from platform_assets.services.sources import sources_of
from platform_assets.storage.stores.s3 import S3Folder
from platform_assets_tests.ingestion.inbox.test_folders import declare
from platform_assets_tests.ingestion.inbox.test_zip import zipped
from platform_assets_tests.storage.sftp_server import PASSWORD, _Files, serving


def refuse_changes(patch, folder):
    """Permissions do not bind root, so this answers as a read-only mount does."""

    def guarded(call):
        def guard(path, *rest, **options):
            if folder in Path(path).parents:
                raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))
            return call(path, *rest, **options)

        return guard

    for name in ("rename", "replace", "unlink", "mkdir"):
        patch.setattr(os, name, guarded(getattr(os, name)))


@pytest.fixture(params=["disk", "share", "s3", "sftp"])
def inbox(request, home, running):
    folder = home.root / "drop"
    folder.mkdir()
    declare(home, "t*")
    with pytest.MonkeyPatch.context() as patch, serving(home.root) as server:
        inbox = SimpleNamespace(
            write=lambda name, body: (folder / name).write_bytes(body),
            names=lambda: sorted(path.name for path in folder.iterdir() if path.is_file()),
            allow=patch.undo,
        )
        if request.param == "s3":
            bucket = running("s3").new_bucket()
            home.variables(DIRECTORY_PATH=bucket.url, **running("s3").variables)
            inbox.write, inbox.names = bucket.write, bucket.listed

            def deny(*given):
                answer = {"Error": {"Code": "AccessDenied"}, "ResponseMetadata": {"HTTPStatusCode": 403}}
                raise ClientError(answer, "DeleteObject")

            patch.setattr(S3Folder, "_delete", deny)
        elif request.param == "sftp":
            key = f'"{server.host_key.get_name()} {server.host_key.get_base64()}"'
            home.variables(DIRECTORY_PATH=f"{server.url}/drop", SFTP_PASSWORD=PASSWORD, SFTP_HOST_KEY=key)
            for name in ("remove", "rename", "mkdir"):
                patch.setattr(_Files, name, lambda *given: paramiko.SFTP_FAILURE)
        else:
            home.variables(DIRECTORY_PATH="drop")
            refuse_changes(patch, folder)
            patch.setattr(originals, "is_at_risk", lambda *given: request.param == "share")
        yield inbox


def run(home, *named):
    project = home.project
    outcome = ingest.load_files(project, ingest.find_files(project, sources_of(project), named), "run")
    assert outcome.errors == []
    return [f"{load.source_filename} {load.status}" for load in outcome.loads]


def warnings(home):
    return [each.message for each in diagnose(home.root) if each.status != "ok" and each.check in ("inbox", "state")]


def test_each_file_loads_once_and_is_deleted_when_that_is_allowed(home, inbox):
    inbox.write("t_1.csv", b"id\n1\n")
    inbox.write("z.zip", zipped({"t_2.csv": "id\n2\n"}))
    assert run(home) == ["t_1.csv loaded", "z.zip/t_2.csv loaded"]
    assert (run(home), inbox.names()) == ([], ["t_1.csv", "z.zip"])
    assert home.names("archive") == ["t_1.csv", "t_2.csv", "z.zip"]
    (warning,) = warnings(home)
    assert "2 archived files could not be deleted from the inbox" in warning
    assert "Check the right to delete there" in warning

    assert run(home, str(home.write("elsewhere/t_3.csv", "id\n3\n"))) == ["t_3.csv loaded"]
    inbox.write("t_1.csv", b"id\n44\n")
    assert run(home) == ["t_1.csv loaded"]
    home.undo(2)
    assert (run(home), home.rows(columns="id")) == ([], ["1", "3", "44"])

    inbox.allow()
    inbox.write("t_5.csv", b"id\n5\n")
    assert (run(home), inbox.names(), undeleted.recorded(home.project)) == (["t_5.csv loaded"], [], [])


def test_doctor_names_an_archive_that_takes_no_file_and_the_load_is_finished_once(home, monkeypatch):
    declare(home, "t*")
    home.variables(ARCHIVE_PATH=home.write("a-file", "") / "kept")
    home.drop("id\n1\n")
    refuse_changes(monkeypatch, home.data / "inbox")
    assert "Load 1 is committed" in home.ingest().errors[0]
    assert "No file can be moved to" in warnings(home)[-1]
    home.variables(ARCHIVE_PATH="kept")
    assert (run(home), run(home), len(home.log())) == (["t.csv loaded"], [], 1)
