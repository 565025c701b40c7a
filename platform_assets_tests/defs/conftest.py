import pytest

from platform_assets_tests.home import Home


@pytest.fixture
def home(tmp_path):
    # No brackets here: Dagster takes the path of its dagster.yaml for a glob.
    return Home(tmp_path / "my project")
