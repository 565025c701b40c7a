"""`ingest`, `dlq` and `loads`."""

from collections.abc import Sequence
from pathlib import Path

import click

from platform_assets.cli.output import COULD_NOT_RUN, DATA_AT_FAULT, format_option, say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import listed
from platform_assets.ingestion import load_log
from platform_assets.ingestion.load_log import Load

INGEST_COLUMNS = ("file", "source", "status", "load_id", "rows_read", "rows_invalid", "inserted", "updated", "deleted")
_LOG_COLUMNS = (
    "load_id",
    "finished_at",
    "source",
    "file",
    "status",
    "rows_read",
    "rows_invalid",
    "inserted",
    "updated",
    "deleted",
)


def show_loads(loads: Sequence[Load], columns: Sequence[str] = INGEST_COLUMNS, form: str = "table") -> None:
    def cell(load: Load, name: str) -> object:
        value = getattr(load, "source_filename" if name == "file" else name)
        if name == "finished_at" and form == "table":
            return f"{value:%Y-%m-%d %H:%M:%S}"
        return value or None if name in ("source", "load_id") else value

    show(columns, ([cell(load, name) for name in columns] for load in loads), form)


def show_messages(loads: Sequence[Load]) -> None:
    for load in loads:
        if load.message:
            said = (
                load.message
                if load.message.startswith(load.source_filename)
                else f"{load.source_filename}: {load.message}"
            )
            say("\n" + said.replace("\n", "\n  "))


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


def known_source(project: Project, name: str | None) -> str | None:
    """A misspelled name would otherwise look like a source with nothing wrong."""
    from platform_assets.defs.catalog import sources_of

    if name is None:
        return None
    names = {source.table_name.lower(): source.table_name for source in sources_of(project)}
    if name.lower() not in names:
        raise ConfigError(f"There is no source {name}. The sources are {', '.join(names.values())}.")
    return names[name.lower()]


@click.group()
def dlq() -> None:
    """Rows that failed validation."""


@dlq.command("list")
@click.option("--source", metavar="NAME", help="Only this source's rows.")
@format_option
@click.pass_obj
def list_rows(folder: Path | None, source: str | None, form: str) -> None:
    """Show the bad rows that are still open."""
    from platform_assets.ingestion.dlq import open_rows
    from platform_assets.warehouse.connect import open_warehouse

    project = Project.open(folder)
    with open_warehouse(project) as warehouse, warehouse.reading() as session:
        rows = open_rows(session, known_source(project, source))
    if form == "table":
        cells = ([row.source, row.source_filename, row.file_row_number, row.culprits, row.causes] for row in rows)
        show(["source", "file", "line", "value", "cause"], cells)
    else:
        columns = ["source", "source_filename", "file_row_number", "file_record_data", "validation_errors", "load_id"]
        show(columns, ([getattr(row, name) for name in columns] for row in rows), form)


@dlq.command()
@click.option("--source", metavar="NAME", help="Only this source's rows.")
@click.option("--format", "form", type=click.Choice(["xlsx", "csv"]), default="xlsx", show_default=True)
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), help="A folder. Default: data/exports.")
@click.pass_obj
def export(folder: Path | None, source: str | None, form: str, output: Path | None) -> None:
    """Write each source's open rows as a file to correct and drop in the inbox."""
    from platform_assets.defs.catalog import sources_of
    from platform_assets.ingestion.dlq import open_rows
    from platform_assets.ingestion.exports import write_export
    from platform_assets.warehouse.connect import open_warehouse

    project = Project.open(folder)
    with open_warehouse(project) as warehouse, warehouse.reading() as session:
        rows = open_rows(session, known_source(project, source))
        rejected = load_log.standing_rejections(load_log.loads(session))
    declared = {each.table_name: each for each in sources_of(project)}
    for name in dict.fromkeys(row.source for row in rows):
        if name in declared:
            own = [row for row in rows if row.source == name]
            click.echo(write_export(declared[name], own, output or project.data / "exports", form))
        else:
            say(f"The rows of {name} were left out, since that source is no longer declared.")
    say(
        f"Correct the cells, with dates like 2026-01-31, keep the file's name, and put it in {project.inbox}."
        if rows
        else "No row is open."
    )
    failed = {row.load_id for row in rows}
    for load in rejected:
        if load.load_id in failed and load.rows_read > load.rows_invalid:
            say(
                f"Warning: {load.source_filename} was rejected whole, so its {load.rows_read - load.rows_invalid:,} good "
                f"rows are not loaded, and not in the export. Correct that file and send it again."
            )


@click.group()
def loads() -> None:
    """The load log."""


@loads.command("list")
@format_option
@click.pass_obj
def list_loads(folder: Path | None, form: str) -> None:
    """Show every file that came, and what became of it."""
    from platform_assets.warehouse.connect import open_warehouse

    with open_warehouse(Project.open(folder)) as warehouse, warehouse.reading() as session:
        log = load_log.loads(session)
    show_loads(log, _LOG_COLUMNS if form == "table" else (*_LOG_COLUMNS, "message", "kept_path", "run_id"), form)
    if form == "table" and (unanswered := load_log.standing_rejections(log)):
        say(
            f"\nRejected, and neither corrected nor dismissed: {listed([f'load {load.load_id}' for load in unanswered])}."
        )
        show_messages(unanswered[-3:])


@loads.command()
@click.argument("load_id", metavar="ID", type=int)
@click.pass_context
def undo(context: click.Context, load_id: int) -> None:
    """Take a load back, as if its file had never come, or dismiss a rejected file."""
    from platform_assets.cli.gmv import bring_up_to_date
    from platform_assets.defs.launch import open_launcher
    from platform_assets.gmv.feeds import FEEDS

    with open_launcher(Project.open(context.obj)) as launcher:
        load = launcher.undo(load_id)
        click.echo(f"Load {load.load_id}, {load.source_filename}. {str(load.message).splitlines()[0]}")
        if load.status == "undone" and load.source in FEEDS:
            if through := launcher.last_published_day():
                context.exit(0 if bring_up_to_date(launcher, through) else DATA_AT_FAULT)
            launcher.build_silver()
