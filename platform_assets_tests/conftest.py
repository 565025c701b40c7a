import pytest
from hypothesis import HealthCheck, settings

from platform_assets.core.deployment import Deployment
from platform_assets_tests.home import Home

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in ("DAGSTER_HOME", "PLATFORM_ASSETS_PROJECT", "ENV_STATE", *map(str.upper, Deployment.model_fields)):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def home(tmp_path):
    # A name that SQL, globs and Hive-style paths could each misread.
    return Home(tmp_path / "my [project] it's a=1")
