"""The inbox, the archive and the duplicates on each object store."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import pytest
from botocore.stub import Stubber

from platform_assets.core.errors import ConfigError, CouldNotRun, Dropped
from platform_assets.defs.launch import open_launcher
from platform_assets.ingestion.load import loader
from platform_assets.ingestion.load.commit import transaction
from platform_assets.services.folders import folders_of
from platform_assets.storage.stores.s3 import S3Folder
from platform_assets_tests.daemon import Daemon
from platform_assets_tests.home import HEADER
from platform_assets_tests.ingestion.inbox.test_folders import declare, queued
from platform_assets_tests.ingestion.inbox.test_zip import zipped
from platform_assets_tests.listeners import listening
from platform_assets_tests.stores import SECRET, STORES

ANA, BIA = (f"{HEADER}{row},1.00,2026-01-25\n".encode() for row in ("1,Ana", "2,Bia"))
on_s3 = pytest.mark.parametrize("store", ["s3"], indirect=True)


@pytest.fixture(params=STORES)
def store(request, running):
    store = running(request.param)
    yield store
    store.cable.mend()


def point(home, store):
    bucket = store.new_bucket()
    paths = {"DIRECTORY_PATH": "in/", "ARCHIVE_PATH": "kept", "DUPLICATE_FILES_PATH": "again/"}
    given = store.variables | {name: f"{bucket.url}/{folder}" for name, folder in paths.items()}
    home.variables(ENV_STATE="prod", **{f"PROD_{name}": value for name, value in given.items()})
    return bucket


@pytest.fixture
def bucket(home, store):
    home.source()
    return point(home, store)


def test_each_file_ends_in_the_folder_of_its_outcome(home, bucket):
    odd = "t_3 ação+&=.csv.gz"
    files = {"t_1.csv": ANA, "t_2.csv": ANA, odd: gzip.compress(BIA), "t_4.csv": b"id\n1\n"}
    others = ["in/notes.txt", "in/old/t_5.csv", "in/t_6.csv.part", "inbox/t_7.csv"]
    for key, body in ({f"in/{name}": body for name, body in files.items()} | dict.fromkeys(others, BIA)).items():
        bucket.write(key, body)
    assert [load.status for load in home.ingest().loads] == ["loaded", "duplicate", "loaded", "rejected"]
    assert home.rows(columns="id, name") == ["1|Ana", "2|Bia"]
    assert bucket.listed() == ["again/t_2.csv", *others, "kept/rejected/t_4.csv", "kept/t_1.csv", f"kept/{odd}"]
    assert (bucket.read(f"kept/{odd}"), home.log()[0].kept_path) == (files[odd], f"{bucket.url}/kept/t_1.csv")

    bucket.write("in/t_1.csv", ANA.replace(b"Ana", b"Eva"))
    home.ingest()
    assert (bucket.read("kept/t_1.csv"), b"Eva" in bucket.read("kept/load-5/t_1.csv")) == (ANA, True)


def test_folders_and_zips_load_and_an_archive_under_the_inbox_is_not_read(home, bucket):
    declare(home, "**/*.csv")
    home.variables(PROD_ARCHIVE_PATH=f"{bucket.url}/in/x/kept")
    files = {"x/day=1%3A/t.csv": b"id\n1\n", "y/d.zip": zipped({"t.csv": "id\n2\n"})}
    for key, body in (files | dict.fromkeys(["y/", "y/_temporary/t.csv", "x/kept/t.csv"], b"")).items():
        bucket.write(f"in/{key}", body)
    assert [load.source_filename for load in home.ingest().loads] == ["x/day=1%3A/t.csv", "y/d.zip/t.csv"]
    assert {f"in/x/kept/{name}" for name in [*files, "y/d_zip/t.csv"]} <= set(bucket.listed())
    assert (home.rows(columns="id"), queued(home)) == (["1", "2"], ([], []))


@pytest.mark.parametrize("stage", ["download", "upload", "delete"])
def test_a_store_that_stops_in_the_middle_of_a_load_loses_nothing(home, store, bucket, stage, monkeypatch):
    monkeypatch.setattr(loader, "ATTEMPTS", 1)
    bucket.write("in/t.csv", ANA)
    store.cable.cut_at = {
        "download": lambda line: line.startswith(b"GET") and b"t.csv" in line and b"prefix=" not in line,
        "upload": lambda line: line.startswith((b"PUT", b"POST")),
        "delete": lambda line: line.startswith(b"DELETE"),
    }[stage]
    (error,) = home.ingest().errors
    assert "t.csv stays where it is" in error
    assert f"{bucket.url}/" in error
    assert SECRET not in error
    assert ("Load 1 is committed" in error, bucket.read("in/t.csv")) == (stage != "download", ANA)
    store.cable.mend()
    assert home.ingest().errors == []
    assert ([load.status for load in home.log()], len(home.rows())) == (["loaded"], 1)
    assert (bucket.listed(), bucket.read("kept/t.csv")) == (["kept/t.csv"], ANA)


def test_an_object_that_is_replaced_while_it_is_archived_stays_for_its_own_load(home, store, bucket):
    def replace():
        bucket.write("in/t.csv", BIA + b"\n")

    bucket.write("in/t.csv", ANA)
    store.cable.cut_at = lambda line: line.startswith((b"PUT", b"POST")) and replace()
    home.ingest()
    store.cable.mend()
    assert (bucket.read("kept/t.csv"), bucket.read("in/t.csv")) == (ANA, BIA + b"\n")
    home.ingest()
    assert home.rows(columns="name") == ["Ana", "Bia"]


@on_s3
def test_a_file_that_is_replaced_before_it_is_moved_is_kept_from_the_bytes_that_were_loaded(home, bucket, monkeypatch):
    bucket.write("in/t.csv", ANA)
    real = transaction.commit
    monkeypatch.setattr(transaction, "commit", lambda *given: (real(*given), bucket.write("in/t.csv", BIA + b"\n"))[0])
    home.ingest()
    assert (bucket.read("kept/t.csv"), bucket.read("in/t.csv")) == (ANA, BIA + b"\n")


@pytest.mark.parametrize("replaced", [False, True])
def test_a_move_that_failed_goes_to_the_corrected_archive_and_overwrites_nothing(home, replaced):
    home.source()
    home.variables(ARCHIVE_PATH=home.write("a-file", "") / "kept")
    home.drop(ANA)
    assert "Load 1 is committed" in home.ingest().errors[0]
    home.variables(ARCHIVE_PATH="kept")
    home.write("kept/t.csv", "another project's")
    if replaced:
        home.drop(BIA + b"\n")
    assert home.ingest().errors == []
    first = home.log()[0]
    assert (home.root / "kept/t.csv").read_text() == "another project's"
    if replaced:
        assert (first.kept_path, "no copy is kept" in first.message) == (None, True)
    else:
        assert (first.kept_path, Path(first.kept_path).read_bytes()) == (str(home.root / "kept/load-1/t.csv"), ANA)


def test_a_missing_bucket_is_named_and_is_no_empty_inbox(home, bucket):
    home.variables(PROD_DIRECTORY_PATH=f"{bucket.url}-typo/in")
    with pytest.raises(CouldNotRun, match=f"{bucket.url}-typo/in was refused"):
        home.ingest()


@on_s3
def test_a_listing_of_several_pages_with_tied_times_is_whole_and_in_order(home, bucket):
    names = [f"t_{number:04}.csv" for number in range(1100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: bucket.write(f"in/{name}", b""), reversed(names)))
    found = [(each.file.modified_ns, each.name) for each in folders_of(home.project).arrivals()]
    assert (sorted(name for _, name in found), found) == (names, sorted(found))
    assert len({modified for modified, _ in found}) < 100


@on_s3
def test_a_file_in_s3_goes_through_the_sensor_to_postgresql_the_archive_and_an_email(home, store, running):
    with listening(home) as world:
        bucket = point(home, store)
        home.variables(PROD_DATABASE_URL=running("postgresql").new_database())
        home.settings("ingest: {quiet_seconds: 0}")
        bucket.write("in/t.csv", ANA + b"2,Bia,abc,2026-01-25\n")
        with open_launcher(home.project) as launcher:
            daemon, store.cable.is_cut = Daemon(launcher), True
            assert all("cannot be read" in daemon.tick("files_in_inbox").skip_message for _ in range(2))
            assert [post.partition("\n")[0] for post in world.posts] == ["The inbox cannot be read"]
            store.cable.mend()
            (request,) = daemon.tick("files_in_inbox").run_requests
            assert daemon.run("ingest_files", request).success
    assert (home.sql("select name, version() like 'PostgreSQL%' from t"), bucket.listed()) == (
        [("Ana", True)],
        ["kept/t.csv"],
    )
    ((_, mail),) = world.mailbox.received
    assert (mail["Subject"], '"abc"' in mail.get_body().get_content()) == ("t.csv loaded without 1 bad row", True)
    assert not [path for path in home.data.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@on_s3
def test_options_name_the_folders_for_one_command_on_any_mix_of_stores(home, bucket):
    home.write("drop/t_1.csv", ANA)
    bucket.write("elsewhere/t_2.csv", ANA)
    bucket.write("named/t_3.csv", BIA)
    home.run("ingest", "--directory-path", "drop", "--archive-path", f"{bucket.url}/old")
    home.run("ingest", "--directory-path", f"{bucket.url}/elsewhere/", "--duplicate-files-path", "twice")
    home.run("ingest", f"{bucket.url}/named/t_3.csv")
    assert (bucket.listed(), (home.root / "twice/t_2.csv").read_bytes()) == (["named/t_3.csv", "old/t_1.csv"], ANA)
    assert (len(home.rows()), list((home.root / "drop").iterdir())) == (2, [])


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"DIRECTORY_PATH": "ftp://host/in"}, "on no store that is known"),
        ({"DIRECTORY_PATH": "s3://key:hunter2@bucket/in"}, "holds a user or a token"),
        ({"DIRECTORY_PATH": "s3://key:a/hunter2@bucket/in"}, "holds a user or a token"),
        ({"DIRECTORY_PATH": "azure://c/in?sv=1&sig=hunter2"}, "holds a user or a token"),
        ({"DIRECTORY_PATH": "https://a.blob.core.windows.net/c?sig=hunter2"}, "holds a user or a token"),
        ({"DIRECTORY_PATH": "https://bucket.s3.example/in"}, "is not like https://account.blob"),
        ({"DIRECTORY_PATH": "azure://c/in", "AZURE_STORAGE_CONNECTION_STRING": "hunter2"}, "cannot be read"),
        (
            {
                "DIRECTORY_PATH": "https://other.blob.core.windows.net/c/in",
                "AZURE_STORAGE_CONNECTION_STRING": "AccountName=ours;AccountKey=hunter2;EndpointSuffix=core.windows.net",
            },
            "is not in https://ours.blob.core.windows.net",
        ),
    ],
)
def test_a_wrong_location_is_refused_before_any_call_and_without_its_secret(home, variables, message):
    home.variables(**variables)
    with pytest.raises(ConfigError, match=message) as refusal:
        folders_of(home.project).arrivals()
    assert "hunter2" not in str(refusal.value)


def test_an_inbox_on_a_drive_that_is_not_there_is_no_empty_inbox(home):
    home.variables(DIRECTORY_PATH="share/drop")
    assert "There is no folder" in home.run("ingest", exits=4).stderr


def test_an_upload_that_s3_timed_out_is_worth_another_try(home):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    client = boto3.client("s3", endpoint_url="http://127.0.0.1:9", **keys)
    with Stubber(client) as answers:
        answers.add_client_error("put_object", "RequestTimeout", http_status_code=400)
        with pytest.raises(Dropped, match="RequestTimeout"):
            S3Folder("s3://bucket/kept", client).put(home.write("t.csv", "id"), "t.csv")
