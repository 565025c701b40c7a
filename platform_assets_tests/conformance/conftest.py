"""Every test here runs on each warehouse."""

import os

import pytest

from platform_assets.warehouse.dialects.bigquery import lock
from platform_assets_tests.conformance.hosted import HOSTED
from platform_assets_tests.servers import SERVERS
from platform_assets_tests.warehouse.fakes.bigquery import BigQuery
from platform_assets_tests.warehouse.fakes.sqlserver import SQLServer

FAKES = {"sqlserver": SQLServer, "bigquery": BigQuery}
KEY_FILE = os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")  # Read now, as each test starts without it.


@pytest.fixture(params=["duckdb", *SERVERS, *HOSTED, *(f"{name}_fake" for name in FAKES)])
def backend(request):
    return request.param


@pytest.fixture
def dialect(backend):
    return backend.removesuffix("_fake")


@pytest.fixture
def fake(backend, dialect, monkeypatch):
    monkeypatch.setattr(lock, "POLL_SECONDS", 0.1 if backend != dialect else lock.POLL_SECONDS)
    return FAKES[dialect](monkeypatch) if backend != dialect else None


@pytest.fixture
def database_url(dialect, fake, running, monkeypatch):
    if fake:
        yield fake.url
    elif dialect in HOSTED:
        variable = f"TEST_{dialect.upper()}_URL"
        url = os.environ.get(variable)
        if not url:
            pytest.skip(f"{variable} is not set")
        if dialect == "bigquery" and KEY_FILE:
            monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", KEY_FILE)
        with HOSTED[dialect](url) as own:
            yield own
    else:
        yield running(dialect).new_database() if dialect in SERVERS else None


@pytest.fixture
def home(home, database_url):
    if database_url:
        home.write(".env", f"DATABASE_URL={database_url}\nBATCH_SIZE=3\n")
    return home
