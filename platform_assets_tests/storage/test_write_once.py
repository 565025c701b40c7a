"""A file that is written once is never overwritten, whatever arrives late."""

import hashlib
import re
import socket
from contextlib import ExitStack
from datetime import UTC, date, datetime

import boto3
import paramiko
import pyarrow.parquet as pq
import pytest
from botocore.awsrequest import AWSConnection
from botocore.stub import ANY, Stubber

from platform_assets.core.errors import Dropped
from platform_assets.ingestion.load import loader
from platform_assets.metrics.history.versions import read_history
from platform_assets.services.folders import folders_of
from platform_assets.storage.stores.folder import Conflict
from platform_assets.storage.stores.s3 import S3Folder
from platform_assets_tests.home import HEADER, extra, item, purchase
from platform_assets_tests.storage.sftp_server import PASSWORD, _Files, serving
from platform_assets_tests.stores import STORES


@pytest.fixture
def open_folder(home, running):
    with ExitStack() as stack:

        def open_on(kind):
            location = str(home.root / "kept")
            if kind == "sftp":
                server = stack.enter_context(serving(home.root))
                key = f'"{server.host_key.get_name()} {server.host_key.get_base64()}"'
                home.variables(SFTP_PASSWORD=PASSWORD, SFTP_HOST_KEY=key)
                location = f"{server.url}/kept"
            elif kind != "disk":
                home.variables(**running(kind).variables)
                stack.callback(running(kind).cable.mend)
                location = f"{running(kind).new_bucket().url}/kept"
            return folders_of(home.project).open(location)

        yield open_on


def content(home, folder, name):
    return folder.fetch(folder.stat(name), home.root / "fetched").read_text()


@pytest.mark.parametrize("kind", ["disk", "sftp", *STORES])
def test_a_name_is_taken_once_and_a_repeat_of_the_same_bytes_is_no_conflict(home, open_folder, kind):
    folder = open_folder(kind)
    for _ in range(2):
        folder.create(home.write("ours", "one"), "a/1.json")
    with pytest.raises(Conflict, match=r"kept/a/1\.json appeared with other content"):
        folder.create(home.write("ours", "two"), "a/1.json")
    assert content(home, folder, "a/1.json") == "one"


@pytest.mark.parametrize("kind", ["sftp", "s3", "seaweedfs", "azure"])
def test_the_store_itself_refuses_a_name_that_was_taken_since_we_looked(home, open_folder, kind, monkeypatch):
    folder = open_folder(kind)
    folder.put(home.write("theirs", "one"), "1.json")
    monkeypatch.setattr(_Files, "rename", lambda *given: paramiko.SFTP_FAILURE)  # As the standard has it.
    answers, stat = [], folder.stat
    monkeypatch.setattr(folder, "stat", lambda name: answers.pop() if answers else stat(name))
    answers.append(None)
    folder.create(home.write("ours", "one"), "1.json")  # The client's own retry, after a reply was lost.
    answers.append(None)
    with pytest.raises(Conflict):
        folder.create(home.write("ours", "two"), "1.json")
    assert ([file.name for file in folder.files()], content(home, folder, "1.json")) == (["1.json"], "one")


def test_gcs_is_sent_the_condition_which_its_emulator_ignores(home, open_folder, running):
    folder, requests = open_folder("gcs"), []
    running("gcs").cable.cut_at = requests.append
    folder.create(home.write("ours", "one"), "1.json")
    assert [b"ifGenerationMatch=0" in line for line in requests if line.startswith(b"POST")] == [True]


def test_a_server_without_conditional_writes_is_used_with_one_warning(home, caplog):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    client = boto3.client("s3", endpoint_url="http://127.0.0.1:9", **keys)
    folder = S3Folder("s3://bucket", client)
    with Stubber(client) as answers:
        for name in "ab":
            answers.add_response("list_objects_v2", {})
            if name == "a":
                answers.add_client_error("put_object", "NotImplemented", http_status_code=501)
            answers.add_response(
                "put_object",
                {},
                {"Bucket": "bucket", "Key": name, "Body": ANY, "ContentMD5": ANY},
            )
            listed = {"Key": name, "LastModified": datetime.now(UTC), "Size": 3, "ETag": "1"}
            answers.add_response("list_objects_v2", {"Contents": [listed]})
            assert folder.create(home.write("ours", "one"), name).name == name
    assert caplog.text.count("has no conditional writes") == 1


class DelayedUpload:
    """Keeps the first upload of a key on its way, and cuts its sender off, until it is told to `arrive`."""

    def __init__(self, store, key):
        self._store, self._key, self._request = store, key, b""
        store.cable.swallow = self._swallow

    def _swallow(self, data, sender):
        if not (data.startswith(b"PUT") and self._key in data.partition(b"\r\n")[0]):
            return
        head, _, body = data.partition(b"\r\n\r\n")
        sender.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        while len(body) < int(re.search(rb"(?i)\ncontent-length: (\d+)", head)[1]):
            body += sender.recv(2**16)
        self._request = head.replace(b"\r\nExpect: 100-continue", b"") + b"\r\n\r\n" + body
        self._store.cable.swallow, self._store.cable.is_cut = None, True

    def arrive(self):
        with socket.create_connection(("127.0.0.1", self._store.port)) as connection:
            connection.sendall(self._request)
            return int(connection.recv(2**16).split()[1])


@pytest.fixture
def store(home, running):
    store = running("seaweedfs")
    home.variables(LAKE_PATH=f"{store.new_bucket().url}/lake", **store.variables)
    yield store
    store.cable.mend()


@pytest.mark.parametrize("arrives", ["after", "during"])
def test_the_delayed_upload_of_a_failed_build_and_a_later_build_never_overwrite_each_other(home, store, arrives):
    home.settings("gmv: {start_date: 2026-01-10}")
    day = {"first": date(2026, 1, 10), "last": date(2026, 1, 10)}
    home.feed([purchase(1)], [extra(1)], [item(1)])
    upload = DelayedUpload(store, b"gold_history/00000001")
    with pytest.raises(Dropped):
        home.build(**day)
    store.cable.mend()
    home.feed([purchase(1, amount="70.00", arrived=11)])
    if arrives == "after":
        home.build(**day)
        assert upload.arrive() == 412
    else:
        store.cable.cut_at = lambda line: line.startswith(b"PUT") and b"gold_history/" in line and not upload.arrive()
        with pytest.raises(Conflict):
            home.build(**day)
        store.cable.mend()
        assert home.build(**day).tie.passed
    with home.metric() as gmv:
        assert read_history(gmv.lake).latest == (1 if arrives == "after" else 2)
    assert "70.00" in home.gmv()[0]


def test_a_load_replaces_a_bronze_file_that_a_failed_load_left_under_its_name(home, monkeypatch):
    monkeypatch.setattr(loader, "FIRST_BACKOFF_SECONDS", 0)
    text = f"{HEADER}1,Ana,1.00,2026-01-25\n"
    name = f"bronze/t/_load_id=1/{hashlib.sha256(text.encode()).hexdigest()[:16]}.parquet"
    orphan = home.write(f"data/{name}", "left over")
    assert (home.load(text).bronze_path, pq.read_metadata(orphan).num_rows) == (name, 1)


@pytest.mark.parametrize("write", ["put", "create"])
def test_an_upload_that_is_cut_off_after_its_headers_leaves_no_empty_object(home, open_folder, monkeypatch, write):
    class Killed(BaseException):
        pass

    def die(connection, body):
        connection.sock.shutdown(socket.SHUT_WR)
        connection.sock.recv(4096)  # Until the server has dealt with the request.
        raise Killed

    folder = open_folder("seaweedfs")
    monkeypatch.setattr(AWSConnection, "_send_message_body", die)
    with pytest.raises(Killed):
        getattr(folder, write)(home.write("file", "a day's figures"), "day.parquet")
    monkeypatch.undo()
    assert folder.files() == []
