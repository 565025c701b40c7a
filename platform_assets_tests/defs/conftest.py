import os
import signal
import socket
import subprocess

import pytest

from platform_assets_tests.home import COMMAND, Home


@pytest.fixture
def home(tmp_path):
    # No brackets here: Dagster takes the path of its dagster.yaml for a glob.
    return Home(tmp_path / "my project")


@pytest.fixture
def dev(home):
    """Call it to start `platform-assets dev`, with its daemon. It returns the UI's address."""
    started = []

    def start():
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        started.append(subprocess.Popen([*COMMAND, "dev", "--port", str(port)], cwd=home.root, start_new_session=True))
        return f"http://127.0.0.1:{port}"

    yield start
    for process in started:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
