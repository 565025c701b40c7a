"""Starts commands quickly, with `asking.c` in them: each is forked from a process that has done the imports."""

import atexit
import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from platform_assets import cli
from platform_assets_tests.fork_server import forking_from

# Imports only. Polars and DuckDB start threads once they work, and a fork has none of those.
_IMPORTED = [
    *(
        f"platform_assets.{name}"
        for name in ("defs.launch", "defs.sqlite_storage", "migration.reports.pdf", "migration.proof")
    ),
    *(
        f"platform_assets.warehouse.{name}"
        for name in ("dialects.mysql", "dialects.postgresql", "server_database", "dialects.sqlserver.dialect")
    ),
    *(f"platform_assets_tests.crash.{name}" for name in ("forking", "scenarios")),
    *("boto3", "numpy", "psycopg", "pyarrow.dataset", "pytest", "sqlalchemy.dialects.postgresql", "tabulate"),
]


@cache
def _library():
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    library = f"{folder}/asking.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("asking.c")], check=True)
    return library


def start(home, work, line, output):
    """`work` is a command's arguments, or a function of `home` that returns an exit code. It asks on the socket `line`."""
    context = forking_from(_IMPORTED, LD_PRELOAD=_library())
    process = context.Process(target=_command, args=(home, work, line, output, dict(os.environ)), daemon=True)
    process.start()
    return process


def _command(home, work, line, output, environment):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(home.root)
    with output.open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    if callable(work):  # As a command, so that its errors are told as any other's are.
        cli.cli.command("work")(lambda: work(home))
    sys.argv = ["platform-assets", *(["work"] if callable(work) else work)]
    os.set_blocking(line.fileno(), True)
    ctypes.CDLL(None).ask_through(line.fileno())
    cli.main()
