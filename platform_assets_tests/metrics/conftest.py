import pytest


@pytest.fixture
def s3_lake(home, running):
    bucket = running("s3").new_bucket()
    home.variables(LAKE_PATH=f"{bucket.url}/lake", **running("s3").variables)
    yield bucket
    running("s3").cable.mend()
