"""`dlq list`, `dlq export` and `dlq discard`."""

from pathlib import Path
from typing import Any

import click

from platform_assets.cli.output import format_option, say, show
from platform_assets.cli.reporting import known_source
from platform_assets.core.project import Project
from platform_assets.core.wording import counted, listed, printable
from platform_assets.ingestion.dlq import selection
from platform_assets.ingestion.dlq.dead_letters import DeadLetter, format_id
from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.rejections import unresolved

_TABLE_COLUMNS = ("source", "file", "line", "value", "cause", "id")
_COLUMNS = ("source", "source_filename", "file_row_number", "file_record_data", "validation_errors", "load_id")


@click.group()
def dlq() -> None:
    """Rows that failed validation."""


@dlq.command("list")
@click.option("--source", metavar="NAME", help="Only this source's rows.")
@click.option("--discarded", is_flag=True, help="Show the discarded rows instead, with who, when and why.")
@format_option
@click.pass_obj
def list_rows(folder: Path | None, source: str | None, discarded: bool, form: str) -> None:
    """Show the bad rows that are still open."""
    from platform_assets.services.dlq.export import open_rows
    from platform_assets.warehouse.connect import open_warehouse

    project = Project.open(folder)
    source = known_source(project, source)
    columns = _TABLE_COLUMNS if form == "table" else _COLUMNS
    if discarded:
        from platform_assets.ingestion.dlq.discards import discarded_rows

        with open_warehouse(project) as warehouse, warehouse.reading() as session:
            found = discarded_rows(session, source)
        cells = ([*_cells(each.row, form), each.discarded_at, each.discarded_by, each.reason] for each in found)
        show([*columns, "discarded_at", "discarded_by", "reason"], cells, form)
    else:
        with open_rows(project, Selection(source)) as rows:
            show(columns, (_cells(row, form) for row in rows), form)


def _cells(row: DeadLetter, form: str) -> list[object]:
    if form == "table":
        return [row.source, row.source_filename, row.file_row_number, row.bad_values, row.causes, format_id(row.dlq_id)]
    return [getattr(row, name) for name in _COLUMNS]


@dlq.command()
@click.option("--source", metavar="NAME", help="Only this source's rows.")
@click.option("--format", "form", type=click.Choice(["xlsx", "csv"]), default="xlsx", show_default=True)
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), help="A folder. Default: data/exports.")
@click.pass_obj
def export(folder: Path | None, source: str | None, form: str, output: Path | None) -> None:
    """Write each source's open rows as a file to correct and drop in the inbox."""
    from platform_assets.ingestion.sources.database_source import DatabaseSource
    from platform_assets.services.dlq.export import export_rows
    from platform_assets.services.folders import folders_of
    from platform_assets.services.sources import sources_of
    from platform_assets.warehouse.connect import open_warehouse

    project = Project.open(folder)
    with open_warehouse(project) as warehouse, warehouse.reading() as session:
        open_by_load = selection.count_by_load(session, known_source(project, source))
        log = load_log.loads(session)
    declared = {each.table_name: each for each in sources_of(project)}
    written = False
    for name in dict.fromkeys(name for name, _ in open_by_load):
        if isinstance(declared.get(name), DatabaseSource) and not source:
            say(f"The rows of {name} were left out. Correct them in their database, then run `pull --full`.")
        elif name in declared:
            if declared[name].append:
                _name_rejected_files(
                    [load for load in log if load.source == name and (name, load.load_id) in open_by_load]
                )
            path = export_rows(project, declared[name], Selection(name), output or project.data / "exports", form)
            if path:
                click.echo(path)
                written = True
        else:
            say(f"The rows of {name} were left out, since that source is no longer declared.")
    if written:
        inbox = folders_of(project).inbox
        say(f"Correct the cells, with dates like 2026-01-31, keep the file's name, and put it in {inbox}.")
    elif not open_by_load:
        say("No row is open.")
    for load in unresolved.unresolved_rejections(log):
        if (load.source, load.load_id) in open_by_load and load.rows_read > load.rows_invalid:
            say(
                f"Warning: {load.source_filename} was rejected whole, so its {load.rows_read - load.rows_invalid:,} good "
                f"rows are not loaded, and not in the export. Correct that file and send it again."
            )


def _name_rejected_files(loads: list[load_log.Load]) -> None:
    files = list(dict.fromkeys(printable(load.source_filename) for load in loads if load.status == "rejected"))
    if files:
        say(
            f"The rows of {listed(files)} were left out: an appended file that was rejected is corrected and sent whole."
        )


@dlq.command()
@click.argument("ids", nargs=-1)
@click.option("--source", metavar="NAME", required=True, help="The source that has the rows.")
@click.option("--load", "load_id", metavar="ID", type=int, help="Only this load's rows.")
@click.option("--column", metavar="NAME", help="Only rows with an error in this column.")
@click.option("--value", help="Only rows with this bad value in that column. An empty one means a blank cell.")
@click.option("--cause", help="Only rows with this cause.")
@click.option("--expect", metavar="ROWS", type=int, help="Discard nothing unless this many rows are selected.")
@click.option("--by", metavar="WHO", required=True, help="Your name, which is kept with the rows.")
@click.option("--reason", required=True, help="Why, which is kept with the rows.")
@click.pass_obj
def discard(folder: Path | None, /, ids: tuple[str, ...], source: str, **config: Any) -> None:
    """Close bad rows that nobody will correct. Name them by id, such as L3-R14, or select them with the flags."""
    from platform_assets.defs.launch import open_launcher

    project = Project.open(folder)
    config |= {"source": known_source(project, source), "ids": list(ids)}
    with open_launcher(project) as launcher:
        done = launcher.discard(config)
    click.echo(f"Discarded {counted(done.rows, 'row')}. {done.source} has {counted(done.open_rows, 'open row')} left.")
