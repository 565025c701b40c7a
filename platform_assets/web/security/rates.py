"""Rate limits, by client address."""

import math
import time
from collections import Counter

from platform_assets.web.refusals import Refusal


class RateLimited(Refusal):
    def __init__(self, rate: str, seconds: int) -> None:
        super().__init__(429, f"An address may send {rate} a minute. Try again in {seconds} s.")
        self.seconds = seconds


class RateLimit:
    """A fixed window: all counts reset each minute, so old addresses take no memory.

    Only the event loop's thread uses it.
    """

    def __init__(self, most: int, what: str) -> None:
        self._most, self._what = most, what
        self._counts: Counter[str] = Counter()
        self._ends = 0.0

    def check(self, address: str) -> None:
        left = self._ends - time.monotonic()
        if left > 0 and self._counts[address] >= self._most:
            raise RateLimited(f"{self._most:,} {self._what}", math.ceil(left))

    def spend(self, address: str) -> None:
        self.check(address)
        now = time.monotonic()
        if now >= self._ends:
            self._counts, self._ends = Counter(), now + 60
        self._counts[address] += 1
