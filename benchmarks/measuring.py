"""Runs one way of doing some work in a new process, and holds what was measured."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

WAYS = Path(__file__).with_name("ways")


@dataclass(frozen=True)
class Measured:
    seconds: float
    start_up: float | None = None
    peak_mb: float | None = None
    result: object = None


@dataclass(frozen=True)
class Line:
    work: str
    way: str
    measured: Measured
    ours: Measured | None = None  # What a peer is compared with.


def measure(script: str, *arguments: object, python: object = sys.executable) -> Measured:
    started = time.time()
    done = subprocess.run([*map(str, (python, WAYS / script, *arguments))], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{script} {arguments[0]} failed:\n{done.stderr}")
    said = json.loads(done.stdout.splitlines()[-1])
    return Measured(said["seconds"], said["began_at"] - started, said["peak_mb"], said["result"])


def median(once: Callable[[], Measured], repeats: int) -> Measured:
    return sorted((once() for _ in range(repeats)), key=lambda each: each.seconds)[repeats // 2]


def in_a_row(*parts: Measured) -> Measured:
    """The start-up is that of one command."""
    start_up, peak = (max(getattr(each, name) for each in parts) for name in ("start_up", "peak_mb"))
    return Measured(sum(each.seconds for each in parts), start_up, peak, parts[-1].result)


def agree(work: str, results: Iterable[object]) -> None:
    first, *others = results
    if not first or any(other != first for other in others):
        sys.exit(f"The results of {work} differ: {[first, *others]}")
