import gc
import logging
import os
import sys

import pytest

from platform_assets import cli
from platform_assets_tests.home import Home
from platform_assets_tests.web.conftest import serve  # noqa: F401


@pytest.fixture
def home(tmp_path):
    # Deep enough for a stray file to land in the test's own folder. Dagster would take brackets for a glob.
    return Home(tmp_path / "a/b/it's **a** project")


@pytest.fixture
def command(home, monkeypatch, capfd, caplog):
    """Runs the command line in this process, which spares its imports. Gives all that it prints or logs."""
    log = logging.getLogger("platform_assets")

    def run(*arguments, exits=0, **variables):
        thresholds, level = gc.get_threshold(), log.level
        capfd.readouterr()
        caplog.clear()
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            patch.setattr(sys, "argv", ["platform-assets", "--project", str(home.root), *arguments])
            patch.setattr(os, "_exit", sys.exit)
            patch.setattr(log, "handlers", [])
            with pytest.raises(SystemExit) as ended:
                cli.main()
        gc.set_threshold(*thresholds)
        log.setLevel(level)
        said = "".join(capfd.readouterr())
        assert ended.value.code == exits, said
        return said + caplog.text

    return run
