"""The inside of a measured process: times its work, and prints that with its peak memory and its result."""

import gc
import json
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

STAYS_OPEN = ExitStack()

gc.set_threshold(50_000, 20, 20)  # As our command line does. The peers get it too.


def report(work: Callable[[], object], result: Callable[[], object] | None = None) -> None:
    """What the ways must agree on is `result`, which is not timed, or else what `work` returns."""
    with STAYS_OPEN:
        began_at, started = time.time(), time.perf_counter()
        found = work()
        seconds = time.perf_counter() - started
    # Linux only. `getrusage` would give the parent's peak, if that is higher.
    peak_mb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**10
    said = {"began_at": began_at, "seconds": seconds, "peak_mb": peak_mb, "result": result() if result else found}
    print(json.dumps(said, default=str))
