"""`demo`: the whole product on generated data."""

import shlex
import shutil
import sys
import tempfile
from datetime import datetime, time, timedelta
from pathlib import Path

import click

from platform_assets.cli import dlq, findings, reporting
from platform_assets.cli.metrics import publishing
from platform_assets.cli.metrics.show import show_metric
from platform_assets.cli.output import BAD_DATA, say
from platform_assets.core.config import environment
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import SETTINGS_FILE, Project, project_root


def _empty_project(folder: Path | None) -> Project:
    root = project_root(folder)
    used = (
        SETTINGS_FILE,
        ".env",
        "sources/*.py",
        "metrics/*",
        "migrations/*",
        "data/inbox/*",
        "data/warehouse.duckdb",
        "data/bronze",
        "data/gold_history",
    )
    if any(any(root.glob(pattern)) for pattern in used):
        root = Path(tempfile.mkdtemp(prefix="platform-assets-demo-"))
        say(f"This folder already holds a project, which the demo leaves alone. It runs in {root}.")
    root.mkdir(parents=True, exist_ok=True)
    # Made-up data must reach no one's database or mailbox, whatever the environment names.
    environment.isolate()
    return Project.open(root)


def _program() -> list[str]:
    """`make demo` runs it from an environment that is not on the PATH."""
    return ["platform-assets"] if shutil.which("platform-assets") else [sys.executable, "-m", "platform_assets"]


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Run all that the product does on generated data, in an empty folder."""
    from platform_assets.defs.launch import open_launcher
    from platform_assets.metrics.days import yesterday
    from platform_assets.metrics.gmv.mock import write_mock
    from platform_assets.services.sources import sources_of
    from platform_assets.starter import example_migration
    from platform_assets.starter.example import write_metric, write_sample

    def heading(text: str) -> None:
        click.secho(f"\n{text}\n", bold=True)

    def ingest() -> None:
        outcome = launcher.ingest(sources_of(project))
        reporting.show_loads(outcome.loads)
        reporting.show_messages(outcome.loads)
        if outcome.errors:
            raise CouldNotRun(outcome.errors[0])

    def build(name: str) -> bool:
        update = publishing.bring_up_to_date(launcher, name, last)
        publishing.show_changes([update], of_gmv=name == "gmv")
        return update.is_sound

    project = _empty_project(context.obj)
    project.require_gmv()
    settings, context.obj = project.settings.gmv, project.root
    last = min(yesterday(), settings.start_date + timedelta(days=364))
    with open_launcher(project) as launcher:
        heading("1. Three CDC feeds arrive, and a spreadsheet of expenses with one bad row")
        write_mock(project.inbox, settings, last, purchases=5000, seed=0)
        write_sample(project.inbox)
        ingest()
        heading("2. Silver and gold are built and checked")
        sound = build("gmv")
        heading("3. Late purchases arrive, and restate just the days they touch")
        write_mock(project.inbox, settings, last, purchases=10, seed=1)
        ingest()
        click.echo()
        sound &= build("gmv")
        heading("4. GMV of the last three days")
        context.invoke(show_metric, name="gmv", first=datetime.combine(last - timedelta(days=2), time()))
        heading("5. A query and a few lines of YAML make a metric of the expenses")
        definition = write_metric(project.root / "metrics")
        click.echo(definition.read_text(encoding="utf-8"))
        sound &= build(definition.stem)
        context.invoke(show_metric, name=definition.stem)
        checked = launcher.validate(example_migration.config_in(project), {})
    heading("6. The bad row waits in the dead-letter queue")
    context.invoke(dlq.list_rows, source=None, form="table")
    heading("7. A database migration is checked cell by cell, and its one planted error blocks go-live")
    findings.show_run(project, checked)
    click.echo()
    context.invoke(findings.differences, run_id=checked.run_id, form="table")
    command = shlex.join([*_program(), "--project", str(project.root)])
    click.echo(f"\nSee it all in Dagster: {command} dev")
    click.echo(f"Open the console, at {project.settings.console.url}, with: {command} serve")
    context.exit(0 if sound else BAD_DATA)
