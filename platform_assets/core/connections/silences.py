"""Remembers how long each server has left new connections unanswered, for all of this process's threads."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# A server that has been silent for this long is given up on, and is then left alone for as long again.
GIVE_UP_SECONDS = 45.0

# Any other error is an answer, even a refusal, and shows that the server's machine is up.
_UNANSWERED = re.compile(r"timed out|timeout expired|is unreachable|no route to host", re.I)

_silences: dict[str, tuple[float, float]] = {}  # When each began, and when it was last confirmed.
_lock = threading.Lock()


def is_unanswered(error: Exception) -> bool:
    return bool(_UNANSWERED.search(str(error)))


def is_given_up(server: str) -> bool:
    with _lock:
        began, confirmed = _silences.get(server, (0.0, 0.0))
    return confirmed - began >= GIVE_UP_SECONDS and time.monotonic() - confirmed < GIVE_UP_SECONDS


def cause() -> str:
    return f"it has answered no connection for {GIVE_UP_SECONDS:g} s"


@contextmanager
def recorded(server: str) -> Iterator[None]:
    """Wraps an attempt to connect."""
    started = time.monotonic()
    try:
        yield
    except Exception as error:
        with _lock:
            earlier = _silences.pop(server, None)
            if is_unanswered(error):
                continues = earlier and started - earlier[1] < GIVE_UP_SECONDS
                _silences[server] = (earlier[0] if earlier and continues else started, time.monotonic())
        raise
    with _lock:
        _silences.pop(server, None)
