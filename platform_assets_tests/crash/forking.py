"""Starts commands quickly, with `asking.c` in them: each is forked from a process that has done the imports."""

import ctypes
import multiprocessing
import os
import subprocess
import sys
import tempfile
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

from platform_assets import cli

# Imports only. Polars and DuckDB start threads once they work, and a fork has none of those.
_IMPORTED = [
    *(f"platform_assets.{name}" for name in ("defs.launch", "defs.sqlite_storage", "migration.pdf", "migration.proof")),
    *(f"platform_assets.warehouse.{name}" for name in ("mysql", "postgresql", "server_database", "sqlserver.dialect")),
    *(f"platform_assets_tests.crash.{name}" for name in ("forking", "scenarios")),
    *("numpy", "psycopg", "pyarrow.dataset", "pytest", "sqlalchemy.dialects.postgresql", "tabulate"),
]


@cache
def _context():
    here, context = Path(__file__).parent, multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_IMPORTED)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-o", library := f"{folder}/asking.so", here / "asking.c"], check=True
        )
        with patch.dict(os.environ, LD_PRELOAD=library, PYTHONPATH=str(here.parents[1])):
            forkserver.ensure_running()
        (first := context.Process()).start()
        first.join()
    return context


def start(home, work, line, output):
    """`work` is a command's arguments, or a function of `home` that returns an exit code. It asks on the socket `line`."""
    process = _context().Process(target=_command, args=(home, work, line, output, dict(os.environ)), daemon=True)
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
