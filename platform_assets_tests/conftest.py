import gc
import os
from contextlib import ExitStack
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from platform_assets.core import redaction
from platform_assets.core.config.deployment import NAMES
from platform_assets_tests.home import Home
from platform_assets_tests.servers import SERVERS, MongoDB, MySQL, PgBouncer, Redis
from platform_assets_tests.stores import STORES

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# As the command line does: the imports leave half a million objects, which the default scans again and again.
gc.set_threshold(50_000, 20, 20)


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in ("DAGSTER_HOME", "PLATFORM_ASSETS_PROJECT", "ENV_STATE", *NAMES):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(redaction, "_known_secrets", set())  # An earlier test's password may be a common word.


@pytest.fixture(scope="session")
def running():
    """Gives a database server or an object store by its name, and starts it if it is the first to ask."""
    with ExitStack() as stack:

        @cache
        def server(name):
            kind = (SERVERS | STORES | {"mongodb": MongoDB, "mysql": MySQL, "pgbouncer": PgBouncer, "redis": Redis})[
                name
            ]
            if not kind.installed():
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
            return stack.enter_context(kind(server("postgresql")) if kind is PgBouncer else kind())

        yield server


@pytest.fixture
def home(tmp_path):
    # A name that SQL, globs and Hive-style paths could each misread.
    return Home(tmp_path / "my [project] it's a=1")
