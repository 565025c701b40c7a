"""Python has one fork server for a process, and each suite needs it with imports and variables of its own."""

import multiprocessing
import os
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

_running_with = None


def forking_from(modules, **variables):
    """A context whose children are forked from a process that has imported these, and so start at once."""
    global _running_with
    context = multiprocessing.get_context("forkserver")
    if _running_with != (modules, variables):
        forkserver._forkserver._stop()
        context.set_forkserver_preload(modules)
        with patch.dict(os.environ, variables, PYTHONPATH=str(Path(__file__).parents[1])):
            forkserver.ensure_running()
        _running_with = modules, variables
    return context
