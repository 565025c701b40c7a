"""`init` and `dev`."""

import os
import signal
import sys
from importlib.resources import files
from pathlib import Path

import click

from platform_assets.cli.output import say
from platform_assets.core.config import environment
from platform_assets.core.project import Project, project_root
from platform_assets.starter.scaffold import prepare_instance, write_project


@click.command()
@click.pass_obj
def init(folder: Path | None) -> None:
    """Write a starter project. Files that exist are kept."""
    project_root(folder).mkdir(parents=True, exist_ok=True)
    project = Project.open(folder)
    for path in write_project(project):
        click.echo(path.relative_to(project.root))
    say(f"The project is in {project.root}. Put files in data/inbox, then run `ingest`, or `dev` for the UI.")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", "-p", default=3000, type=click.IntRange(1, 65535), show_default=True)
@click.pass_obj
def dev(folder: Path | None, host: str, port: int) -> None:
    """Start the Dagster UI and daemon, with every sensor and schedule on."""
    from platform_assets.services.folders import folders_of
    from platform_assets.services.sources import sources_of

    project = Project.open(folder)
    sources_of(project)  # An error in a source gets a plain message here, and a traceback from Dagster.
    project.inbox.mkdir(parents=True, exist_ok=True)
    variables = {
        **environment.variables(),
        environment.PROJECT: str(project.root),
        environment.DAGSTER_HOME: str(prepare_instance(project)),
    }
    own_workspace = project.root / "workspace.yaml"
    workspace = (
        own_workspace if own_workspace.exists() else files("platform_assets.starter") / "files" / "workspace.yaml"
    )
    say(f"The UI will be at http://{host}:{port}. Files dropped in {folders_of(project).inbox} load by themselves.")
    # A shell starts a background job with SIGINT ignored, and Dagster would then not stop on SIGTERM either.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.chdir(project.root)
    arguments = ["--workspace", str(workspace), "--host", host, "--port", str(port)]
    os.execve(sys.executable, [sys.executable, "-m", "platform_assets.defs.dev", *arguments], variables)
