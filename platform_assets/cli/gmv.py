"""`mock` and `gmv`."""

import tempfile
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from platform_assets.cli import gmv_explain, gmv_history
from platform_assets.cli.gmv_history import DAY
from platform_assets.cli.output import DATA_AT_FAULT, format_option, say, show
from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.wording import counted

if TYPE_CHECKING:
    from datetime import date

    from platform_assets.defs.launch import Launcher
    from platform_assets.gmv.restating import Approval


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


def _served(launcher: "Launcher", repair: bool = False) -> bool:
    say(proved := launcher.serve(repair))
    if proved.unregistered and not proved.count:
        raise CouldNotRun(proved.unregistered)
    return not proved.count


def bring_up_to_date(
    launcher: "Launcher", through: "date", form: str = "table", approval: "Approval | None" = None
) -> bool:
    """Runs silver, then gold, and tells what they did. False if gold is held or does not tie."""
    from platform_assets.defs.catalog import not_counted
    from platform_assets.gmv import restating
    from platform_assets.gmv.gold import Held
    from platform_assets.gmv.history import total

    built = launcher.build_silver()
    say(f"Silver has {counted(built.purchases, 'purchase')}; {built.worked_out:,} were worked out in this build.")
    if built.overruled.count:
        say(
            f"In {counted(built.overruled.count, 'purchase')}, an event that arrived later was overruled. `gmv explain` lists a day's."
        )
    for finding in built.findings:
        if not finding.passed and not finding.check.blocking:
            say(f"Warning: {finding}")
    for missing in not_counted(launcher.project, launcher.sources):
        say(f"Warning: {missing}")
    result = launcher.build_gold(through, approval)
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
    for gap in restating.told(result.withheld):
        say(f"Warning: {gap}")
    if launcher.project.settings.gmv.serve and result.tie.passed:
        return _served(launcher)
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


@gmv.command()
@click.argument("change_id", metavar="CHANGE")
@click.option("--by", required=True, metavar="WHO")
@click.option("--reason", default="", metavar="WHY")
@format_option
@click.pass_context
def approve(context: click.Context, change_id: str, by: str, reason: str, form: str) -> None:
    """Publish the change that `gmv review` showed. If it has changed since, nothing is published."""
    from platform_assets.defs.launch import open_launcher
    from platform_assets.gmv.restating import Approval

    with open_launcher(Project.open(context.obj)) as launcher:
        if not (last := launcher.last_published_day()):
            raise ConfigError("No day is published, so none awaits review.")
        published = bring_up_to_date(launcher, last, form, Approval(change_id, by, reason))
    context.exit(0 if published else DATA_AT_FAULT)


@gmv.command()
@click.pass_obj
def rebuild(folder: Path | None) -> None:
    """Make silver, history and gold's files again from bronze. No published figure changes."""
    from platform_assets.defs.launch import open_launcher

    with open_launcher(Project.open(folder)) as launcher:
        made = launcher.rebuild()
    say(
        f"Silver has {counted(made.purchases, 'purchase')}. Bronze gives each of history's {counted(made.versions, 'version')} again. "
        f"Written anew: {counted(len(made.restored), 'version')} and {counted(made.day_files, 'day file')}."
    )


@gmv.command()
@format_option
@click.pass_context
def monitor(context: click.Context, form: str) -> None:
    """Run the monitors now, and alert on any that has begun to fire. Exits 1 if one is firing."""
    from platform_assets.defs.launch import open_launcher

    with open_launcher(Project.open(context.obj)) as launcher:
        readings = launcher.monitor()
    show(
        ("monitor", "of", "state", "seen"),
        ((r.monitor, r.feed or "gold", "ok" if r.passed else "FIRING", r.message) for r in readings),
        form,
    )
    context.exit(0 if all(each.passed for each in readings) else DATA_AT_FAULT)


@gmv.command()
@click.option("--repair", is_flag=True, help="Replace every served row, and not only the restated days.")
@click.pass_context
def serve(context: click.Context, repair: bool) -> None:
    """Publish gold and its history to the warehouse, and prove them against the lake."""
    from platform_assets.defs.launch import open_launcher

    if not (project := Project.open(context.obj)).settings.gmv.serve:
        raise ConfigError("Serving is off. Set gmv.serve to true in platform.yaml.")
    with open_launcher(project) as launcher:
        context.exit(0 if _served(launcher, repair) else DATA_AT_FAULT)


for command in (gmv_history.show_gmv, gmv_history.history_of, gmv_explain.explain, gmv_explain.review):
    gmv.add_command(command)
