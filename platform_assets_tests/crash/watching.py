"""Runs a command, names each write that it is about to make, and lets a test decide what becomes of it."""

import os
import re
import socket
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from platform_assets_tests.crash import forking

GO, NO_SPACE, HALF, CUT, KILL = b"g", b"n", b"h", b"c", b"k"
SILENT_SECONDS = 100

_AT_FDCWD = "-100"
_DIFFERS_EACH_RUN = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|run-\d{4}-[-\dT]+")
_CHANGES_A_SERVER = re.compile(
    rb"(?:\0|^Q....|^...\0\x03)(insert|update|delete|create|alter|drop|copy|load|commit)\b", re.I | re.S
)
# A listing is named by its prefix. One follows each upload, to confirm it.
_S3_REQUEST = re.compile(rb"(PUT|DELETE|GET) /[\w-]+(?:/|\?list-type=2&prefix=)([^ &?]+)")


def steady(name):
    return _DIFFERS_EACH_RUN.sub("ID", name)


@dataclass(frozen=True)
class Call:
    """It is the same from run to run, however threads take turns."""

    kind: str
    place: str  # A path in the project, a statement's verb, or a request's method and key.
    number: int  # Among the calls of this kind to this place.
    goes_on: bool = field(default=False, compare=False)  # With earlier writes to its file, and no sync between.

    @property
    def is_scratch(self):
        return ".work" in Path(self.place).parts

    def __str__(self):
        return f"{self.kind} {self.place} ({self.number})"


@dataclass
class Ending:
    code: int | None = None
    said: str = ""
    calls: list[Call] = field(default_factory=list)


def _place(home, pid, kind, descriptor, text):
    if kind == "send":
        if request := _S3_REQUEST.match(text):
            return steady(f"{request[1].decode()} {unquote(request[2])}")
        return (found := _CHANGES_A_SERVER.search(text)) and found[1].decode().lower()
    with suppress(OSError, ValueError):
        start = Path(f"/proc/{pid}", "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}").readlink()
        path = (start / os.fsdecode(text)).relative_to(home.root)
        return "__pycache__" not in path.parts and steady(str(path))
    return None


def watch(home, work, decide=lambda call: GO, hear=lambda said: None):
    """The command stands still while `decide` thinks. `hear` gets what it has printed, as that grows."""
    ending, counts, last = Ending(), Counter(), {}
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, tempfile.TemporaryDirectory() as folder:
        (output := Path(folder, "output")).touch()
        with theirs:
            process = forking.start(home, work, theirs, output)
        ours.settimeout(SILENT_SECONDS)
        try:
            while question := ours.recv(4096):
                kind, descriptor, text = question.split(b" ", 2)
                kind, answer = kind.decode(), GO
                if descriptor == b"2":
                    hear(text.decode(errors="replace"))
                if place := _place(home, process.pid, kind, descriptor.decode(), text):
                    counts[kind, place] += 1
                    ending.calls.append(Call(kind, place, counts[kind, place], last.get(place) == kind == "write"))
                    answer, last[place] = decide(ending.calls[-1]), kind
                if answer == KILL:
                    break
                with suppress(BrokenPipeError):  # It ended while one of its threads was asking.
                    ours.send(answer)
            else:
                process.join(SILENT_SECONDS)
        except ConnectionResetError:
            process.join(SILENT_SECONDS)
        finally:
            process.kill()
            process.join()
        ending.code, ending.said = process.exitcode, output.read_text()
    return ending
