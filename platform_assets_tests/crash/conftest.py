import os
import shutil
import sys

import pytest


@pytest.fixture(autouse=True)
def _can_watch():
    if sys.platform != "linux" or not shutil.which("cc"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("It takes Linux and a C compiler")
