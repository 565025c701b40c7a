import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
import requests
import uvicorn

from platform_assets.web import commands
from platform_assets.web.app import build_app
from platform_assets.web.security.access import HEADER
from platform_assets.web.security.keys import RIGHTS
from platform_assets.web.site import Site
from platform_assets_tests import warm
from platform_assets_tests.moves import Move


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def get(self, path, secret=None, headers=None, **query):
        return requests.get(self.url + path, query, headers={HEADER: secret, **(headers or {})}, timeout=60)

    def post(self, path, secret=None, headers=None, **body):
        return requests.post(self.url + path, json=body, headers={HEADER: secret, **(headers or {})}, timeout=120)

    def put(self, path, content, secret=None, **query):
        headers = {HEADER: secret, "Content-Type": "application/octet-stream"}
        return requests.put(self.url + path, content, params=query, headers=headers, timeout=120)

    def ended(self, run_id):
        deadline = time.monotonic() + 120
        while (progress := self.get(f"/api/run/{run_id}/progress").json())["state"] == "running":
            assert time.monotonic() < deadline, progress
            time.sleep(0.1)
        return progress


@contextmanager
def _serving(site):
    """Always on loopback, whichever host the site is configured with."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(build_app(site), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield Client(listener.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve(home, monkeypatch):
    for name in RIGHTS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(commands, "PROGRAM", [str(warm.executable())])
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(_serving(Site(home.project, **options)))


@pytest.fixture
def keys(home):
    home.variables(DQVF_API_KEY="api-secret", DQVF_APPROVER_KEYS="lead:lead-secret,dba:dba-secret")


@pytest.fixture
def people(home):
    """Rita reads, Carl and Cora correct, and Abe approves. Each key is the name in lower case, then `-secret`."""
    home.variables(
        CONSOLE_READER_KEYS="Rita:rita-secret",
        CONSOLE_CORRECTOR_KEYS="Carl:carl-secret,Cora:cora-secret",
        DQVF_APPROVER_KEYS="Abe:abe-secret",
    )


@pytest.fixture
def move(home, running):
    """It pauses at the first gate, for a row that is missing. Three cells differ too."""
    move = Move(home, running, "sqlite", "sqlite")
    move.fill(
        """create table t (id integer primary key, name text);
        insert into t values (1, 'a'), (2, null), (3, 'c'), (4, 'd'), (15, 'e')""",
        """update t set name = 'a ' where id = 1; update t set name = '' where id = 2;
        update t set name = '<img src=x onerror=alert(1)>' where id = 3; delete from t where id = 15""",
    )
    return move
