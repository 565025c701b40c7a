"""Runs one of our commands in a project: `python commands.py GROUP FOLDER ARGUMENTS`. Its time includes every import."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from stopwatch import report


def run(group: str, folder: str, *arguments: str) -> None:
    from platform_assets.cli import main

    os.chdir(folder)
    sys.argv[1:] = [group, *arguments]
    try:
        with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
            main()
    except SystemExit as ended:
        if ended.code:
            raise


if __name__ == "__main__":
    report(lambda: run(*sys.argv[1:]))
