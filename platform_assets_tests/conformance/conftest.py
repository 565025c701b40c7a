"""Every test here runs on each warehouse."""

import os
from contextlib import ExitStack
from functools import cache

import pytest

from platform_assets_tests.servers import SERVERS


@pytest.fixture(scope="session")
def running():
    with ExitStack() as stack:

        @cache
        def server(kind):
            if not SERVERS[kind].installed():
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{kind} is not installed")
            return stack.enter_context(SERVERS[kind]())

        yield server


@pytest.fixture(params=["duckdb", *SERVERS])
def dialect(request):
    return request.param


@pytest.fixture
def home(home, dialect, running):
    if dialect != "duckdb":
        home.write(".env", f"DATABASE_URL={running(dialect).new_database()}\nBATCH_SIZE=3\n")
    return home
