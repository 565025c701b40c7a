"""Logs what a command is waiting for, so that a silent server does not look like a hung command."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

FIRST_NOTICE_SECONDS = 5.0
REPEAT_SECONDS = 60.0


@contextmanager
def waiting_for(what: str) -> Iterator[None]:
    """Logs `what`, which must hold no secret, for as long as the block is slow to end. It interrupts nothing."""
    started, done = time.monotonic(), threading.Event()

    def log_until_done() -> None:
        pause = FIRST_NOTICE_SECONDS
        while not done.wait(pause):
            log.info("Waiting for %s (%.0f s so far).", what, time.monotonic() - started)
            pause = REPEAT_SECONDS

    threading.Thread(target=log_until_done, name="waiting", daemon=True).start()
    try:
        yield
    finally:
        done.set()
