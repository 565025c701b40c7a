"""Opens a connection, and tries again if the server says that it cannot take one yet."""

import logging
from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from platform_assets.core.connections import silences
from platform_assets.core.waiting import waiting_for

log = logging.getLogger(__name__)

ATTEMPTS = 4
FIRST_BACKOFF_SECONDS = 0.5

T = TypeVar("T")


def connect_with_retries(server: str, connect: Callable[[], T], is_busy: Callable[[BaseException], bool]) -> T:
    """Raises TimeoutError at once for a server that was just given up on, so that 300 tables do not each wait for it."""
    if silences.is_given_up(server):
        raise TimeoutError(silences.cause())

    def attempt() -> T:
        with waiting_for(f"a connection to {server}"), silences.recorded(server):
            return connect()

    def log_retry(state: RetryCallState) -> None:
        log.info(
            "Waiting for %s, which cannot take a connection yet. Trying again in %g s.", server, state.upcoming_sleep
        )

    return Retrying(
        retry=retry_if_exception(is_busy),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(multiplier=FIRST_BACKOFF_SECONDS),
        before_sleep=log_retry,
        reraise=True,
    )(attempt)
