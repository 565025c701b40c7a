"""`ingest`."""

from pathlib import Path

import click

from platform_assets.cli.output import COULD_NOT_RUN, DATA_AT_FAULT, format_option, say
from platform_assets.cli.reporting import INGEST_COLUMNS, show_loads, show_messages
from platform_assets.core.project import Project


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Load a duplicate again.")
@format_option
@click.pass_context
def ingest(context: click.Context, files: tuple[Path, ...], force: bool, form: str) -> None:
    """Load the inbox, or the named files, which stay where they are."""
    from platform_assets.defs.catalog import sources_of
    from platform_assets.ingestion import inbox

    project = Project.open(context.obj)
    sources = sources_of(project)
    batches, loads = inbox.assign(inbox.named(files) or inbox.waiting(project.inbox), sources)
    faults: list[str] = []
    if batches:
        from platform_assets.defs.launch import open_launcher

        with open_launcher(project) as launcher:
            outcome = launcher.ingest([source for source in sources if source.table_name in batches], files, force)
        loads, faults = outcome.loads + loads, outcome.faults
    if form != "table":
        show_loads(loads, (*INGEST_COLUMNS, "message"), form)
    elif loads:
        show_loads(loads)
        show_messages(loads)
    elif not faults:
        say(f"No file is waiting in {project.inbox}.")
    for fault in faults:
        say(f"Error: {fault}")
    context.exit(COULD_NOT_RUN if faults else DATA_AT_FAULT if any(load.status == "rejected" for load in loads) else 0)
