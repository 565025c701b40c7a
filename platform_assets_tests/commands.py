"""Runs a command in this process, which spares a test the seconds that starting one takes."""

import json
import shlex

from click.testing import CliRunner

from platform_assets.cli import cli
from platform_assets.core.errors import CouldNotRun


def _run(home, line):
    return CliRunner().invoke(cli, ["--project", str(home.root), *shlex.split(line)], catch_exceptions=False)


def command(home, line, exits=0):
    done = _run(home, line)
    assert done.exit_code == exits, done.output
    return done.stdout


def refusal(home, line):
    """Why it could not run."""
    try:
        done = _run(home, line)
    except CouldNotRun as error:
        return str(error)
    assert done.exit_code == 4, done.output
    return done.stderr


def read(home, line, exits=0):
    return json.loads(command(home, f"{line} --format json", exits))
