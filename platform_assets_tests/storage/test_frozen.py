"""A store that takes requests and never answers them."""

import logging
import threading

import pytest

from platform_assets.core import waiting
from platform_assets.core.errors import Dropped
from platform_assets.services.folders import folders_of
from platform_assets_tests.home import HEADER
from platform_assets_tests.moves import Move
from platform_assets_tests.storage.sftp_server import PASSWORD, _Files, serving


@pytest.fixture
def frozen(home, running):
    stores = []

    def freeze(kind):
        stores.append(running(kind))
        bucket = stores[-1].new_bucket()
        home.variables(STORE_TIMEOUT_SECONDS=0.2, **stores[-1].variables)
        stores[-1].cable.is_frozen = True
        return bucket.url

    yield freeze
    for store in stores:
        store.cable.mend()


@pytest.fixture
def notices(caplog, monkeypatch):
    monkeypatch.setattr(waiting, "FIRST_NOTICE_SECONDS", 0.01)
    caplog.set_level(logging.INFO, waiting.__name__)
    return caplog


@pytest.mark.parametrize("kind", ["s3", "azure", "gcs"])
def test_the_store_is_named_while_we_wait_and_when_we_give_up(home, frozen, notices, kind):
    inbox = f"{frozen(kind)}/in"
    home.variables(DIRECTORY_PATH=inbox)
    with pytest.raises(Dropped, match=f"{inbox} is busy or not answering"):
        folders_of(home.project).arrivals()
    assert f"Waiting for the store of {inbox} to list files" in notices.text


def test_an_sftp_server_that_freezes_after_the_sign_in(home, notices, monkeypatch):
    thaw = threading.Event()
    monkeypatch.setattr(_Files, "list_folder", lambda *given: thaw.wait() and [])
    with serving(home.root) as server:
        key = f'"{server.host_key.get_name()} {server.host_key.get_base64()}"'
        home.variables(DIRECTORY_PATH=f"{server.url}/in", SFTP_PASSWORD=PASSWORD, SFTP_HOST_KEY=key)
        home.variables(STORE_TIMEOUT_SECONDS=1)
        with pytest.raises(Dropped, match="not answering"):
            folders_of(home.project).arrivals()
        thaw.set()
    assert f"Waiting for the server of {server.url}/in to list files" in notices.text


def test_ingest_and_validate_give_up_on_a_frozen_lake_with_exit_4(home, frozen, running):
    home.source()
    home.drop(f"{HEADER}1,Ana,1.00,2026-01-25\n")
    Move(home, None, target="sqlite").fill("create table t (id int primary key); insert into t values (1)")
    lake = f"{frozen('s3')}/lake"
    home.variables(LAKE_PATH=lake, STATE_DATABASE_URL=running("postgresql").new_database())
    for command in (["ingest"], ["validate", "--config", "migrations/move.yml"]):
        done = home.run(*command, exits=4)
        assert f"{lake} is busy or not answering" in done.stdout + done.stderr
    assert home.names("inbox") == ["t.csv"]
