"""Runs a command in this process, which spares a test the seconds that starting one takes."""

import json
import shlex

from click.testing import CliRunner

from platform_assets.cli import cli


def command(home, line, exits=0):
    """Returns what it printed. What `main` would report as an error is raised."""
    done = CliRunner().invoke(cli, ["--project", str(home.root), *shlex.split(line)], catch_exceptions=False)
    assert done.exit_code == exits, done.output
    return done.stdout


def read(home, line, exits=0):
    return json.loads(command(home, f"{line} --format json", exits))
