"""`mock` and `gmv`."""

import tempfile
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from platform_assets.cli.output import DATA_AT_FAULT, format_option, say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project, project_root
from platform_assets.core.wording import counted

if TYPE_CHECKING:
    from datetime import date

    from platform_assets.defs.launch import Launcher

DAY = click.DateTime(["%Y-%m-%d"])


@click.command()
@click.option("--purchases", type=click.IntRange(1, 10**9 - 1), default=1000, show_default=True)
@click.option(
    "--seed", type=click.IntRange(0, 2**32), default=0, show_default=True, help="Each has its own purchase ids."
)
@click.pass_obj
def mock(folder: Path | None, purchases: int, seed: int) -> None:
    """Write mock CDC files into the inbox."""
    from platform_assets.defs.catalog import feed_log
    from platform_assets.defs.folders import folders_of
    from platform_assets.gmv.gold import yesterday
    from platform_assets.gmv.mock import write_mock

    project = Project.open(folder)
    if real := [load.file for load in feed_log(project).standing if "_mock_" not in load.file]:
        raise ConfigError(
            f"This project has real events, from {real[0]}. Mock ones would change its GMV: use another folder."
        )
    folders = folders_of(project)
    with tempfile.TemporaryDirectory() as scratch:
        for path in write_mock(Path(scratch), project.settings.gmv, yesterday(), purchases, seed):
            folders.open(folders.inbox).put(path, path.name)
            click.echo(f"{folders.inbox}/{path.name}")


@click.group()
def gmv() -> None:
    """Daily GMV by subsidiary."""


def bring_up_to_date(launcher: "Launcher", through: "date", form: str = "table") -> bool:
    """Runs silver, then gold, and tells what they did. False if gold is held or does not tie."""
    from platform_assets.defs.catalog import not_counted, sources_of
    from platform_assets.gmv.gold import Held, total

    built = launcher.build_silver()
    say(f"Silver has {counted(built.purchases, 'purchase')}; {built.worked_out:,} were worked out in this build.")
    if built.overruled.count:
        say(f"In {counted(built.overruled.count, 'purchase')}, an event that arrived later was overruled.")
    for finding in built.findings:
        if not finding.passed and not finding.check.blocking:
            say(f"Warning: {finding}")
    for missing in not_counted(launcher.project, sources_of(launcher.project)):
        say(f"Warning: {missing}")
    result = launcher.build_gold(through)
    if isinstance(result, Held):
        say(result)
        return False
    new = {day: each for day, each in result.days.items() if each.before is None}
    restated = {day: each for day, each in result.days.items() if each.restated}
    said = f"Gold: {counted(len(new), 'new day')}"
    if new:
        said += f" ({min(new)} to {max(new)}, {sum(each.gmv for each in new.values()):,} in all)"
    say(f"{said}, {len(restated):,} restated. " + ("It ties to silver." if result.tie.passed else str(result.tie)))
    if changed := restated if form == "table" else new | restated:
        rows = [
            (day, None if each.before is None else total(each.before), each.gmv)
            for day, each in sorted(changed.items())
        ]
        show(["date", "was", "gmv"], rows, form)
    elif form != "table":
        show(["date", "was", "gmv"], [], form)
    return result.tie.passed


@gmv.command()
@click.option("--through", type=DAY, metavar="DAY", help="The last day to publish. Default: yesterday, UTC.")
@format_option
@click.pass_context
def build(context: click.Context, through: datetime | None, form: str) -> None:
    """Bring silver and gold up to date, and show the days that were restated."""
    from platform_assets.defs.launch import open_launcher
    from platform_assets.gmv.gold import require_partition, yesterday

    project, last = Project.open(context.obj), through.date() if through else yesterday()
    require_partition(last, project.settings.gmv.start_date)
    with open_launcher(project) as launcher:
        published = bring_up_to_date(launcher, last, form)
    context.exit(0 if published else DATA_AT_FAULT)


@gmv.command("show")
@click.option("--from", "first", type=DAY, metavar="DAY")
@click.option("--to", "last", type=DAY, metavar="DAY")
@format_option
@click.pass_obj
def show_gmv(folder: Path | None, first: datetime | None, last: datetime | None, form: str) -> None:
    """Print published GMV."""
    import duckdb

    from platform_assets.gmv.lake import Lake
    from platform_assets.gmv.reading import daily_gmv

    if first and last and first > last:
        raise ConfigError("--from is after --to. Swap them.")
    with duckdb.connect() as connection:
        rows = daily_gmv(Lake(Project.open(folder), connection), first and first.date(), last and last.date())
    show(["date", "subsidiary", "gmv"], rows, form)
    if not rows and not first and not last:
        say(f"No sales are published in {project_root(folder)}. `gmv build` publishes what has been ingested.")
