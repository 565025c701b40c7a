"""`dlq list` and `dlq export`."""

from pathlib import Path

import click

from platform_assets.cli.output import format_option, say, show
from platform_assets.cli.reporting import known_source
from platform_assets.core.project import Project
from platform_assets.core.wording import listed, printable
from platform_assets.ingestion.dlq.dead_letters import DeadLetter
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.rejections import unresolved


@click.group()
def dlq() -> None:
    """Rows that failed validation."""


@dlq.command("list")
@click.option("--source", metavar="NAME", help="Only this source's rows.")
@format_option
@click.pass_obj
def list_rows(folder: Path | None, source: str | None, form: str) -> None:
    """Show the bad rows that are still open."""
    from platform_assets.ingestion.dlq.dead_letters import open_rows
    from platform_assets.warehouse.connect import open_warehouse

    project = Project.open(folder)
    with open_warehouse(project) as warehouse, warehouse.reading() as session:
        rows = open_rows(session, known_source(project, source))
    if form == "table":
        cells = ([row.source, row.source_filename, row.file_row_number, row.bad_values, row.causes] for row in rows)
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
    from platform_assets.ingestion.dlq.dead_letters import open_rows
    from platform_assets.ingestion.dlq.exports import write_export
    from platform_assets.ingestion.sources.database_source import DatabaseSource
    from platform_assets.services.folders import folders_of
    from platform_assets.services.sources import sources_of
    from platform_assets.warehouse.connect import open_warehouse

    project = Project.open(folder)
    with open_warehouse(project) as warehouse, warehouse.reading() as session:
        rows = open_rows(session, known_source(project, source))
        log = load_log.loads(session)
    rejected = unresolved.unresolved_rejections(log)
    declared = {each.table_name: each for each in sources_of(project)}
    written = False
    for name in dict.fromkeys(row.source for row in rows):
        if isinstance(declared.get(name), DatabaseSource) and not source:
            say(f"The rows of {name} were left out. Correct them in their database, then run `pull --full`.")
        elif name in declared:
            own = [row for row in rows if row.source == name]
            if declared[name].append:
                own = _of_loaded_files(own, log)
            if own:
                click.echo(write_export(declared[name], own, output or project.data / "exports", form))
                written = True
        else:
            say(f"The rows of {name} were left out, since that source is no longer declared.")
    if written:
        inbox = folders_of(project).inbox
        say(f"Correct the cells, with dates like 2026-01-31, keep the file's name, and put it in {inbox}.")
    elif not rows:
        say("No row is open.")
    failed = {row.load_id for row in rows}
    for load in rejected:
        if load.load_id in failed and load.rows_read > load.rows_invalid:
            say(
                f"Warning: {load.source_filename} was rejected whole, so its {load.rows_read - load.rows_invalid:,} good "
                f"rows are not loaded, and not in the export. Correct that file and send it again."
            )


def _of_loaded_files(rows: list[DeadLetter], log: list[load_log.Load]) -> list[DeadLetter]:
    """With no key, a corrected row of a rejected file would load a second time when that file is sent again."""
    loaded = {load.load_id for load in log if load.status == "loaded"}
    files = list(dict.fromkeys(printable(row.source_filename) for row in rows if row.load_id not in loaded))
    if files:
        say(
            f"The rows of {listed(files)} were left out: an appended file that was rejected is corrected and sent whole."
        )
    return [row for row in rows if row.load_id in loaded]
