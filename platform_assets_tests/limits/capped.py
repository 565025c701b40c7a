"""Runs a function in a child process that the system ends if it takes too much memory or CPU time."""

import resource
from concurrent.futures import ProcessPoolExecutor

from platform_assets_tests.fork_server import forking_from

MEMORY = 2**30
CPU_SECONDS = 30

_IMPORTED = ["platform_assets_tests.limits.jobs", "platform_assets_tests.limits.calls"]
# The cap counts what is reserved and never used: a gigabyte by Arrow's own allocator, and a stack for every core.
_VARIABLES = {"ARROW_DEFAULT_MEMORY_POOL": "system", "POLARS_MAX_THREADS": "2"}


def _cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def capped(function, *arguments):
    with ProcessPoolExecutor(1, forking_from(_IMPORTED, **_VARIABLES), _cap) as child:
        return child.submit(function, *arguments).result()
