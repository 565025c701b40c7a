"""Runs a function in a child process that the system ends if it takes too much memory or CPU time."""

import resource
from concurrent.futures import ProcessPoolExecutor

from platform_assets_tests.fork_server import forking_from

MEMORY = 1536 * 2**20
CPU_SECONDS = 30

_IMPORTED = ["platform_assets_tests.limits.jobs", "platform_assets_tests.limits.calls"]


def _cap():
    import pyarrow as pa

    # Arrow's own allocator reserves a gigabyte that it does not use, and the cap would count that.
    pa.set_memory_pool(pa.system_memory_pool())
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def capped(function, *arguments):
    with ProcessPoolExecutor(1, forking_from(_IMPORTED), _cap) as child:
        return child.submit(function, *arguments).result()
