"""An inbox and an archive on SFTP."""

import os
import socket
import time
from dataclasses import replace

import paramiko
import pytest

from platform_assets.core.errors import ConfigError, CouldNotRun, Dropped
from platform_assets.ingestion.inbox import late_writes, sftp_originals
from platform_assets.ingestion.load.commit import transaction
from platform_assets.metrics.gold.publish import Held
from platform_assets.services import ingest
from platform_assets.services.folders import absolute, folders_of
from platform_assets.services.sources import sources_of
from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.ingestion.inbox.test_folders import declare, queued
from platform_assets_tests.ingestion.inbox.test_paused_writer import run
from platform_assets_tests.ingestion.inbox.test_zip import ONE, TWO, zipped
from platform_assets_tests.storage.sftp_server import PASSWORD, _Files, serving


@pytest.fixture
def server(home):
    (home.root / "remote/in").mkdir(parents=True)
    with serving(home.root / "remote") as server:
        home.variables(DIRECTORY_PATH=f"{server.url}/in", SFTP_KNOWN_HOSTS="known_hosts")
        home.write("known_hosts", f"# Ours\n@cert-authority * {public(server.user_key)}\n{known(server)}")
        yield server


def public(key):
    return f"{key.get_name()} {key.get_base64()}"


def known(server, key=None):
    return f"[127.0.0.1]:{server.port} {public(key or server.host_key)}\n"


def test_folders_and_zips_load_through_a_lost_connection(home, server, monkeypatch):
    declare(home, "shop/**/*.csv")
    server.user_key.write_private_key_file(str(home.root / "key"), password="phrase")
    home.variables(
        ARCHIVE_PATH=f"{server.url}/in/done", SFTP_PRIVATE_KEY_FILE="key", SFTP_PRIVATE_KEY_PASSPHRASE="phrase"
    )
    home.write("remote/in/shop/1/a.csv", ONE)
    home.write("remote/in/shop/1/b.csv.filepart", ONE)
    home.write("remote/in/z.zip", zipped({"shop/a.csv": TWO}))
    (server.root / "in/loop").symlink_to(".")
    commit = transaction.commit
    monkeypatch.setattr(transaction, "commit", lambda *given: (commit(*given), server.drop_connections())[0])

    assert home.ingest().errors == []
    assert (home.rows(columns="id"), len(home.log())) == (["1", "2"], 2)
    done = server.root / "in/done"
    kept = sorted(str(path.relative_to(done)) for path in done.rglob("*") if path.is_file())
    assert (kept, (done / "shop/1/a.csv").read_text()) == (["shop/1/a.csv", "z.zip", "z_zip/shop/a.csv"], ONE)
    files, unmatched = queued(home)
    assert (files, [load.source_filename for load in unmatched]) == ([], ["loop/"])


def test_no_credentials_go_to_a_host_whose_key_is_not_the_known_one(home, server):
    home.variables(SFTP_PASSWORD=PASSWORD)
    for hosts, cause in [
        ("", "is not known"),
        (known(server, server.user_key), "not the expected one"),
        (f"{known(server)}@revoked * {public(server.host_key)}\n", "is not known"),
    ]:
        home.write("known_hosts", hosts)
        with pytest.raises(CouldNotRun, match=cause):
            folders_of(home.project).arrivals()
    assert server.sign_ins == 0
    home.variables(SFTP_HOST_KEY=f'"{public(server.host_key)}"')
    assert (folders_of(home.project).arrivals(), server.sign_ins) == ([], 1)


def test_errors_name_the_cause_and_no_secret(home, server):
    def error(**variables):
        home.variables(**variables)
        with pytest.raises(CouldNotRun) as raised:
            folders_of(home.project).arrivals()
        assert PASSWORD not in str(raised.value)
        return raised.value

    assert "set SFTP_PRIVATE_KEY_FILE or SFTP_PASSWORD" in str(error())
    assert "did not let loader sign in" in str(error(SFTP_PASSWORD=f"not-{PASSWORD}"))
    assert "There is no folder" in str(error(SFTP_PASSWORD=PASSWORD, DIRECTORY_PATH=f"{server.url}/typo"))
    home.variables(STORE_TIMEOUT_SECONDS=0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert isinstance(error(DIRECTORY_PATH=f"sftp://loader@127.0.0.1:{silent.getsockname()[1]}/in"), Dropped)
    assert "cannot be read" in str(error(SFTP_PRIVATE_KEY_FILE=PASSWORD))
    for password in (PASSWORD, f"a/{PASSWORD}", f"a@{PASSWORD}"):
        with pytest.raises(ConfigError, match="goes in SFTP_PASSWORD") as raised:
            absolute(f"sftp://loader:{password}@127.0.0.1/in", home.root)
        assert PASSWORD not in str(raised.value)


def test_an_upload_that_goes_on_waits(home, server, monkeypatch):
    declare(home, "t*")
    home.variables(SFTP_PASSWORD=PASSWORD)
    upload = home.write("remote/in/t.csv", ONE)
    monkeypatch.setattr(ingest, "MAX_QUIET_PERIODS", 1)

    def find():
        upload.write_text(upload.read_text() + "2")
        os.utime(upload, (time.time() + 2,) * 2)  # SFTP has only whole seconds.
        return ingest.find_files(home.project, sources_of(home.project))

    queue = ingest.wait_until_quiet(find, 0.1, only_sftp=True)
    assert (queue.files, [file.status for file in queue.waiting]) == ({"t": []}, ["waiting"])


def test_an_upload_that_pauses_holds_gold_until_it_has_loaded_whole(home, server, monkeypatch):
    def held():
        result = home.build()
        return str(result) if isinstance(result, Held) else ""

    def kept():
        return [path.read_text() for path in (server.root / "in/.archived").glob("*-purchase_?.csv")]

    home.variables(SFTP_PASSWORD=PASSWORD)
    home.drop_feeds([purchase(1)], [extra(1), extra(2), extra(3)], [item(1), item(2), item(3)])
    for path in (home.data / "inbox").iterdir():
        path.rename(server.root / "in" / path.name)
    first = (server.root / "in/purchase_1.csv").read_text()
    commit = transaction.commit
    with paramiko.Transport(("127.0.0.1", server.port)) as transport:
        transport.connect(username="sender", password=PASSWORD)
        with paramiko.SFTPClient.from_transport(transport).open("/in/purchase_1.csv", "w", 0) as upload:
            upload.write(first)
            assert (run(home).errors, held(), kept()) == ([], "", [first])
            home.write("remote/in/purchase_later.csv", first.replace("09:00", "10:00"))
            assert [load.status for load in run(home).loads] == ["loaded"]
            upload.write(purchase(2) + "\n")
            assert "purchase_1.csv (load" in held()
            with monkeypatch.context() as patch:  # It goes on again while the reload commits.
                patch.setattr(transaction, "commit", lambda *given: (commit(*given), upload.write(purchase(3)))[0])
                assert run(home).errors == []
            assert "changed after it was archived" in held()
    [load] = run(home).loads
    whole = f"{first}{purchase(2)}\n{purchase(3)}"
    assert (load.source_filename, (home.data / load.kept_path).read_text()) == ("purchase_1.csv", whole)
    assert (held(), kept(), "300.00" in home.gmv()[0]) == ("", [whole], True)

    with monkeypatch.context() as patch:
        patch.setattr(_Files, "list_folder", lambda *given: server.drop_connections())
        assert "could not be checked" in held()

    with home.stores() as stores:
        for file in sftp_originals.watched_files(stores.state, [load.source]):
            late_writes.watch(stores.state, replace(file, expires_at=1))
    monkeypatch.setattr(_Files, "rename", lambda *given: paramiko.SFTP_OP_UNSUPPORTED)
    home.write("remote/in/purchase_2.csv", first)
    assert run(home).errors == []
    assert "The server refused to move purchase_2.csv" in home.log()[-1].message
    assert (kept(), [path.name for path in (server.root / "in").iterdir()]) == ([], [".archived"])
