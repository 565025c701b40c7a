"""The commands that run a metric's jobs: `build`, `approve`, `rebuild`, `monitor` and `serve`."""

from datetime import datetime
from pathlib import Path

import click

from platform_assets.cli.metrics import publishing
from platform_assets.cli.metrics.options import DAY, name_argument
from platform_assets.cli.output import BAD_DATA, COULD_NOT_RUN, format_option, say, show
from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.wording import counted

through_option = click.option(
    "--through", type=DAY, metavar="DAY", help="The last day to publish. Default: yesterday, in the metric's time zone."
)


def _build(project: Project, name: str, through: datetime | None) -> publishing.Update:
    from platform_assets.defs.launch import open_launcher
    from platform_assets.services.metrics.catalog import spec_of

    calendar = spec_of(project, name).calendar
    last = through.date() if through else calendar.yesterday()
    calendar.require_partition(last)
    with open_launcher(project) as launcher:
        return publishing.bring_up_to_date(launcher, name, last)


def _in_use(project: Project) -> list[str]:
    """A project with metrics of its own may never get a feed, and GMV would then always be held."""
    from platform_assets.metrics.gmv.feeds import FEEDS
    from platform_assets.metrics.loads import LoadLog
    from platform_assets.services.metrics.catalog import custom_names, metric_names
    from platform_assets.services.metrics.sources import read_load_log

    names = custom_names(project)
    return names if names and read_load_log(project, FEEDS) == LoadLog() else metric_names(project)


@click.command()
@click.argument("name", required=False)
@through_option
@format_option
@click.pass_context
def build(context: click.Context, name: str | None, through: datetime | None, form: str) -> None:
    """Bring silver and gold up to date, for one metric or all, and show the days that were restated."""
    project, updates, failed = Project.open(context.obj), [], False
    names = [name] if name else _in_use(project)
    if not names:
        raise ConfigError("This project has no metric. Define one in metrics/<name>.yml.")
    for each in names:
        try:
            updates.append(_build(project, each, through))
        except CouldNotRun as error:
            if name:
                raise
            say(f"Error: {each} was not built. {error}")
            failed = True
    publishing.show_changes(updates, form)
    context.exit(COULD_NOT_RUN if failed else 0 if all(each.is_sound for each in updates) else BAD_DATA)


@click.command("build")
@through_option
@format_option
@click.pass_context
def build_gmv(context: click.Context, through: datetime | None, form: str) -> None:
    """Bring silver and gold up to date, and show the days that were restated."""
    update = _build(Project.open(context.obj), "gmv", through)
    publishing.show_changes([update], form, of_gmv=True)
    context.exit(0 if update.is_sound else BAD_DATA)


@click.command()
@name_argument
@click.argument("change_id", metavar="CHANGE")
@click.option("--by", required=True, metavar="WHO")
@click.option("--reason", default="", metavar="WHY")
@format_option
@click.pass_context
def approve(context: click.Context, name: str, change_id: str, by: str, reason: str, form: str) -> None:
    """Publish the change that `review` showed. If it has changed since, nothing is published."""
    from platform_assets.defs.launch import open_launcher
    from platform_assets.metrics.gold.restating import Approval
    from platform_assets.services.metrics.publish import last_published_day

    with open_launcher(Project.open(context.obj)) as launcher:
        last = last_published_day(launcher.project, name)
        if not last:
            raise ConfigError("No day is published, so none awaits review.")
        update = publishing.bring_up_to_date(launcher, name, last, Approval(change_id, by, reason))
    publishing.show_changes([update], form, of_gmv=bool(context.parent and context.parent.info_name == "gmv"))
    context.exit(0 if update.is_sound else BAD_DATA)


@click.command()
@name_argument
@click.pass_obj
def rebuild(folder: Path | None, name: str) -> None:
    """Make silver, history and gold's files again from bronze. No published figure changes."""
    from platform_assets.defs.launch import open_launcher
    from platform_assets.metrics.naming import naming_of

    with open_launcher(Project.open(folder)) as launcher:
        made = launcher.rebuild(name)
    say(
        f"Silver has {counted(made.entries, naming_of(name).entry_noun)}. "
        f"Bronze gives each of history's {counted(made.versions, 'version')} again. "
        f"Written anew: {counted(len(made.restored), 'version')} and {counted(made.day_files, 'day file')}."
    )


@click.command()
@name_argument
@format_option
@click.pass_context
def monitor(context: click.Context, name: str, form: str) -> None:
    """Run the monitors now, and alert on any that has begun to fire. Exits 1 if one is firing."""
    from platform_assets.defs.launch import open_launcher

    with open_launcher(Project.open(context.obj)) as launcher:
        seen = launcher.monitor(name).observations
    rows = ((each.monitor, each.source or "gold", "ok" if each.passed else "FIRING", each.message) for each in seen)
    show(("monitor", "of", "state", "seen"), rows, form)
    context.exit(0 if all(each.passed for each in seen) else BAD_DATA)


@click.command()
@name_argument
@click.option("--repair", is_flag=True, help="Replace every served row, and not only the restated days.")
@click.pass_context
def serve(context: click.Context, name: str, repair: bool) -> None:
    """Publish gold and its history to the warehouse, and prove them against the lake."""
    from platform_assets.defs.launch import open_launcher
    from platform_assets.services.metrics.catalog import spec_of

    project = Project.open(context.obj)
    spec = spec_of(project, name)
    if not spec.settings.serve:
        raise ConfigError(f"Serving is off. Set {spec.naming.setting('serve')} to true.")
    with open_launcher(project) as launcher:
        context.exit(0 if publishing.serve(launcher, name, repair) else BAD_DATA)
