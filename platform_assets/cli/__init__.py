"""The command line. A command imports what it needs when it runs, so that those that only read start quickly."""

import atexit
import gc
import os
import sys
import threading
import traceback
from pathlib import Path

import click

from platform_assets.cli import (
    demo,
    dlq,
    doctor,
    findings,
    ingest,
    loads,
    logs,
    metrics,
    mock,
    project,
    prune,
    pull,
    query,
    serve,
    source,
    validate,
)
from platform_assets.cli.output import COULD_NOT_RUN, STOPPED, say
from platform_assets.core.config import environment
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.redaction import register_secrets_among, without_secrets


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--project",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="The project folder. Default: $PLATFORM_ASSETS_PROJECT, or else the current one.",
)
@click.version_option(package_name="platform-assets")
@click.pass_context
def cli(context: click.Context, folder: Path | None) -> None:
    """Loads files into tables, turns them into daily metrics, and checks database migrations.

    Exit codes: 0 done, 1 the data is wrong, 2 go-live is blocked, 3 paused for review, 4 could not run.
    """
    context.obj = folder
    logs.set_level_of_project(folder)


for command in (
    demo.demo,
    project.init,
    project.dev,
    doctor.doctor,
    ingest.ingest,
    pull.pull,
    dlq.dlq,
    loads.loads,
    metrics.metric,
    metrics.gmv,
    mock.mock,
    source.source,
    query.sql,
    validate.validate,
    findings.differences,
    serve.serve,
    prune.prune,
):
    cli.add_command(command)


def _spare_the_collector() -> None:
    """Imports make half a million objects that live to the end. By default Python scans them again and again."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)


def main() -> None:
    _spare_the_collector()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    logs.show()
    try:
        code = cli.main(prog_name="platform-assets", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        if getattr(error, "option_name", None) == "--project":
            say("Put --project before the command: platform-assets --project DIR COMMAND")
        code = COULD_NOT_RUN  # Click's own code, 2, means that a go-live is blocked.
    except click.Abort:
        say("Stopped. What was committed is safe, and the next run does the rest.")
        code = STOPPED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    except (CouldNotRun, OSError) as error:
        say(f"Error: {error}")
        code = COULD_NOT_RUN
    except Exception as error:  # Python's own exit code, 1, would say that the data is wrong.
        register_secrets_among(environment.variables())  # It may have come before a project read them.
        message = without_secrets(str(error))
        place = traceback.extract_tb(error.__traceback__)[-1]
        say(f"Error: unexpected {type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {message}")
        code = COULD_NOT_RUN
    if code and any(not thread.daemon for thread in threading.enumerate()[1:]):
        # Work that was stopped may still wait on a server. Ending it is as safe as a crash, which every write allows for.
        sys.stdout.flush()
        os._exit(code)
    sys.exit(code or 0)
