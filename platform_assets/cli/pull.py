"""`pull`."""

import click

from platform_assets.cli.output import BAD_DATA, COULD_NOT_RUN, format_option, say
from platform_assets.cli.reporting import INGEST_COLUMNS, show_loads, show_messages
from platform_assets.core.project import Project


@click.command()
@click.argument("source", required=False)
@click.option("--full", is_flag=True, help="Compare every row, even if the source has a cursor.")
@format_option
@click.pass_context
def pull(context: click.Context, /, source: str | None, full: bool, form: str) -> None:
    """Load what has changed in the database sources, or in the named one."""
    from platform_assets.defs.launch import open_launcher
    from platform_assets.services.pull.run import database_sources
    from platform_assets.services.sources import sources_of

    project = Project.open(context.obj)
    sources = sources_of(project)
    chosen = database_sources(sources, source)
    with open_launcher(project, sources=sources) as launcher:
        outcome = launcher.pull(chosen, full)
    if form != "table":
        show_loads(outcome.loads, (*INGEST_COLUMNS, "message"), form)
    elif outcome.loads:
        show_loads(outcome.loads)
        show_messages(outcome.loads)
    for pulled in outcome.pulls:
        if pulled.load is None:
            say(f"{pulled.source}: no change was found, so nothing was loaded. {pulled.message}")
        if pulled.check:
            say(pulled.check.message)
    for message in outcome.errors:
        say(f"Error: {message}")
    if outcome.errors:
        context.exit(COULD_NOT_RUN)
    context.exit(BAD_DATA if outcome.violations else 0)
