"""`mock`."""

import tempfile
from pathlib import Path

import click

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project


@click.command()
@click.option("--purchases", type=click.IntRange(1, 10**9 - 1), default=1000, show_default=True)
@click.option(
    "--seed", type=click.IntRange(0, 2**32), default=0, show_default=True, help="Each has its own purchase ids."
)
@click.pass_obj
def mock(folder: Path | None, purchases: int, seed: int) -> None:
    """Write mock CDC files into the inbox."""
    from platform_assets.metrics.days import yesterday
    from platform_assets.metrics.gmv.feeds import FEEDS
    from platform_assets.metrics.gmv.mock import write_mock
    from platform_assets.services.folders import folders_of
    from platform_assets.services.metrics.sources import read_load_log

    project = Project.open(folder)
    project.require_gmv()
    real = [load.file for load in read_load_log(project, FEEDS).active if "_mock_" not in load.file]
    if real:
        raise ConfigError(
            f"This project has real events, from {real[0]}. Mock ones would change its GMV: use another folder."
        )
    folders = folders_of(project)
    with tempfile.TemporaryDirectory() as scratch:
        for path in write_mock(Path(scratch), project.settings.gmv, yesterday(), purchases, seed):
            folders.open(folders.inbox).put(path, path.name)
            click.echo(f"{folders.inbox}/{path.name}")
