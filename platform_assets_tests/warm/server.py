"""Imports the product, and forks a command for each client. It ends when its standard input does."""

import gc
import marshal
import os
import select
import signal
import socket
import sys
import time
from importlib import import_module

# Imports only. Polars and DuckDB start threads once they work, and a fork has none of those.
_IMPORTED = (
    "platform_assets.cli",
    "platform_assets.defs.launch",
    "platform_assets.defs.metrics.definitions",
    "platform_assets.defs.migration.assets",
    "platform_assets.defs.retention.job",
    "platform_assets.defs.sqlite_storage",
    "platform_assets.ingestion.load.loader",
    "platform_assets.migration.reports.pdf",
    "platform_assets.migration.run.validation",
    "numpy",
    "pyarrow.dataset",
    "tabulate",
)


def _read_at_start(environment):
    """A command that changes one of these needs an interpreter of its own."""
    return {
        name: value
        for name, value in environment.items()
        if name.startswith(("PYTHON", "LD_", "POLARS_", "LC_ALL", "TMPDIR"))
    }


def _next_client(listener):
    """Returns only in a forked process."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        line, _ = listener.accept()
        if not os.fork():
            listener.close()
            return line
        line.close()
    os._exit(0)


def _supervise(line, command):
    """Reports the command's exit code, or kills it if the client has gone."""
    if line in select.select([line, os.pidfd_open(command)], [], [])[0]:
        os.kill(command, signal.SIGKILL)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
    line.send(bytes([code if code >= 0 else 128 - code]))
    os._exit(0)


def _become_command(line):
    streams = socket.recv_fds(line, 1, 3)[1]
    with line.makefile("rb") as request:
        arguments, folder, environment = marshal.load(request)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    command = os.fork()
    if command:
        _supervise(line, command)
    line.close()
    os.chdir(folder)
    if _read_at_start(environment) != _read_at_start(os.environ):
        os.execve(sys.executable, [sys.executable, "-m", "platform_assets", *arguments], environment)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    # The server's own may have been a file, and would still take its descriptor for one that can seek.
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    sys.argv = ["platform-assets", *arguments]
    sys.modules["platform_assets.cli"].main()


if __name__ == "__main__":
    gc.disable()
    for name in _IMPORTED:
        import_module(name)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(sys.argv[1])
        listener.listen()
        print("ready", flush=True)
        client = _next_client(listener)
    _become_command(client)
