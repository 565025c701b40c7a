import tarfile

import pytest

from platform_assets_tests.upgrade.write_project import PROJECTS


@pytest.fixture
def unpack(home):
    def project(name):
        with tarfile.open(PROJECTS / f"{name}.tar.xz") as archive:
            archive.extractall(home.root, filter="data")
        return home

    return project
