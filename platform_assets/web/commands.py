"""Runs the command line for a request, and waits for it.

A change made in the console is then the same Dagster run as one made in a terminal. Its process outlives the server,
takes the same locks as any other, and gives its memory back when it ends.
"""

import json
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from platform_assets.core.project import Project
from platform_assets.web.refusals import Refusal

MAX_CONCURRENT_COMMANDS = 4
_QUEUE_SECONDS = 30
PROGRAM = [sys.executable, "-m", "platform_assets"]
_DONE, _BAD_DATA = 0, 1


@dataclass(frozen=True)
class Output:
    is_ok: bool  # False if the data was at fault, such as a file that was rejected.
    stdout: str
    stderr: str

    def json(self) -> Any:
        return json.loads(self.stdout)


class Commands:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._slots = threading.BoundedSemaphore(MAX_CONCURRENT_COMMANDS)
        self._locks: dict[str, threading.Lock] = {}

    @contextmanager
    def one_at_a_time(self, subject: str) -> Iterator[None]:
        """For a check and the command that relies on it, so that no other request to this server comes in between."""
        lock = self._locks.setdefault(subject, threading.Lock())
        if not lock.acquire(timeout=_QUEUE_SECONDS):
            raise Refusal(429, f"Another change to {subject} is in progress. Try again in a moment.")
        try:
            yield
        finally:
            lock.release()

    def run(self, command: str, *arguments: object, **flags: object) -> Output:
        """`command` is like "loads undo". Raises a Refusal with the command's own message if it could not run."""
        # A value that starts with a dash stays a value when it is joined to its flag by `=`, or comes after `--`.
        options = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in flags.items()
            if value is not None and value is not False
        ]
        line = [*PROGRAM, f"--project={self._project.root}", *command.split(), *options, "--", *map(str, arguments)]
        if not self._slots.acquire(blocking=False):
            raise Refusal(429, f"{MAX_CONCURRENT_COMMANDS} changes are in progress already. Try again in a moment.")
        try:
            code, stdout, stderr = _wait_for(line)
        finally:
            self._slots.release()
        if code not in (_DONE, _BAD_DATA):
            # Progress messages may come before the error.
            raise Refusal(
                409, re.split("^Error: ", stderr, maxsplit=1, flags=re.M)[-1] or "The command was stopped. Try again."
            )
        return Output(code == _DONE, stdout, stderr)


def _wait_for(line: list[str]) -> tuple[int, str, str]:
    """Output goes to files, since a pipe would break the command if the server stopped."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out, tempfile.TemporaryFile("w+", encoding="utf-8") as err:
        code = subprocess.call(line, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True)
        out.seek(0)
        err.seek(0)
        return code, out.read(), err.read().strip()
