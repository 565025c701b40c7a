"""Tells a frozen server from a slow statement, by whether it answers a second connection.

TCP keepalives cannot, since the kernel answers them for a process that has stopped. A time limit on statements would
cut off slow ones that are healthy.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from platform_assets.core import waiting
from platform_assets.core.connections import silences

log = logging.getLogger(__name__)

PROBE_EVERY_SECONDS = 15.0
RUNNING = "it is up, and has not finished the statement"

# It opens a second connection, and describes what the first is waiting for. It raises only if it cannot connect.
Probe = Callable[[], str]


@dataclass
class _Call:
    descriptor: int
    started: float = field(default_factory=time.monotonic)
    is_cut: bool = False


def cut(descriptor: int) -> None:
    """Wakes whichever thread waits on the socket. It stays open, since the driver owns it."""
    with suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)


class Watchdog:
    """It watches one connection. `server` names it in the log, and must hold no secret."""

    def __init__(self, server: str, probe: Probe) -> None:
        self._server, self._probe = server, probe
        self._lock = threading.Lock()
        self._call: _Call | None = None
        self._has_thread = False

    @contextmanager
    def watching(self, descriptor: int) -> Iterator[None]:
        """Wraps a wait on this socket. Raises TimeoutError if the server was given up on meanwhile."""
        call = _Call(descriptor)
        with self._lock:
            self._call = call
            if not self._has_thread:
                self._has_thread = True
                threading.Thread(target=self._watch, name="watchdog", daemon=True).start()
        try:
            yield
        except Exception:
            if not call.is_cut:
                raise
        finally:
            with self._lock:
                self._call = None
        if call.is_cut:
            raise TimeoutError(silences.cause())

    def _watch(self) -> None:
        """Ends when it finds the connection idle. Nothing wakes it, so a quick call costs next to nothing."""
        pause = waiting.FIRST_NOTICE_SECONDS
        while True:
            time.sleep(max(0, pause))
            with self._lock:
                call = self._call
                if call is None:
                    self._has_thread = False
                    return
            pause = call.started + waiting.FIRST_NOTICE_SECONDS - time.monotonic()
            if pause <= 0:
                self._supervise(call)

    def _supervise(self, call: _Call) -> None:
        log.info("Waiting for %s (%.0f s so far).", self._server, time.monotonic() - call.started)
        logged, logged_at = RUNNING, time.monotonic()
        while self._call is call:
            probed_at, status = time.monotonic(), self._status()
            with self._lock:  # While the call lasts, its descriptor cannot have passed to another socket.
                if self._call is not call:
                    return
                if status is None and silences.is_given_up(self._server):
                    call.is_cut = True
                    cut(call.descriptor)
                    self._call = None
                    return
            status = status or "it does not answer a second connection either"
            if status != logged or time.monotonic() - logged_at >= waiting.REPEAT_SECONDS:
                logged, logged_at = status, time.monotonic()
                log.info("Waiting for %s (%.0f s so far): %s.", self._server, logged_at - call.started, status)
            time.sleep(max(0, probed_at + PROBE_EVERY_SECONDS - time.monotonic()))

    def _status(self) -> str | None:
        """None if the server is silent."""
        try:
            with silences.recorded(self._server):
                return self._probe()
        except Exception as error:
            return None if silences.is_unanswered(error) else "it refuses a second connection, so it may be busy"
