"""A `platform-assets` that starts at once: each command is forked from a server that has done the imports.

Those take most of a small command's time. `python -m platform_assets_tests.warm COMMAND...` runs a command with it on PATH.
"""

import atexit
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

_ENVIRONMENT = dict(os.environ)  # Before any test changes it.


@cache
def executable():
    """Starts the server, which ends with this process."""
    folder, here = Path(tempfile.mkdtemp(prefix="warm-")), Path(__file__).parent
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    server = subprocess.Popen(
        [sys.executable, "-P", here / "server.py", folder / "socket"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_ENVIRONMENT,
    )
    atexit.register(server.communicate)
    assert server.stdout.readline() == b"ready\n"
    client = shlex.join([sys.executable, "-ISB", str(here / "client.py"), str(folder / "socket")])
    script = folder / "platform-assets"
    script.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    script.chmod(0o755)
    return script


def on_path(environment):
    return {**environment, "PATH": f"{executable().parent}{os.pathsep}{environment['PATH']}"}
