"""`prune`."""

from pathlib import Path

import click

from platform_assets.cli.output import format_option, say, show
from platform_assets.core.project import Project


@click.command()
@click.option("--dry-run", is_flag=True, help="Only count what would be deleted.")
@format_option
@click.pass_obj
def prune(folder: Path | None, dry_run: bool, form: str) -> None:
    """Delete the Dagster runs, archived files and reports that are older than the `retention` settings allow."""
    from platform_assets.defs.launch import open_launcher

    project = Project.open(folder)
    with open_launcher(project, sources=[]) as launcher:
        pruned = launcher.prune(dry_run).by_setting
    rows = [
        (setting, getattr(project.settings.retention, setting), each.removed, each.describe_kept())
        for setting, each in pruned.items()
    ]
    show(("setting", "days", "deleted", "kept"), rows, form)
    if dry_run:
        say("This was a dry run, so nothing was deleted.")
