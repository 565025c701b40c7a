"""`loads list` and `loads undo`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from platform_assets.cli.metrics import publishing
from platform_assets.cli.output import BAD_DATA, format_option, say
from platform_assets.cli.reporting import LOG_COLUMNS, if_unchanged_option, show_loads, show_messages
from platform_assets.core.project import Project
from platform_assets.core.wording import counted, listed, printable
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.rejections import unresolved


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
    show_loads(
        log,
        LOG_COLUMNS if form == "table" else (*LOG_COLUMNS, "message", "kept_path", "run_id", "loaded_by", "undone_by"),
        form,
    )
    unanswered = unresolved.unresolved_rejections(log)
    if form == "table" and unanswered:
        say(
            f"\nRejected, and neither corrected nor dismissed: {listed([f'load {load.load_id}' for load in unanswered])}."
        )
        show_messages(unanswered[-3:])


@loads.command()
@click.argument("load_id", metavar="ID", type=int)
@click.option("--by", metavar="WHO", help="Your name, for the load log.")
@click.option("--reason", default="", help="Why, for the load log.")
@click.option("--dry-run", is_flag=True, help="Show what it would do, and change nothing.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="Of a dry run.")
@if_unchanged_option
@click.pass_context
def undo(
    context: click.Context,
    load_id: int,
    by: str | None,
    reason: str,
    dry_run: bool,
    form: str,
    if_unchanged: str | None,
) -> None:
    """Take a load back, as if its file had never come, or dismiss a rejected file."""
    if dry_run:
        _show_dry_run(Project.open(context.obj), load_id, form)
        return
    if form != "text":
        raise click.UsageError("--format is for a dry run. Add --dry-run, or leave it out.")
    from platform_assets.defs.launch import open_launcher

    with open_launcher(Project.open(context.obj)) as launcher:
        load = launcher.undo(load_id, by, reason, if_unchanged)
        click.echo(
            f"Load {load.load_id}, {printable(load.source_filename)}. {printable(str(load.message).splitlines()[0])}"
        )
        updates = publishing.restate_after_undo(launcher, load.source) if load.status == "undone" else []
    publishing.show_changes(updates, of_gmv=[each.gold.metric for each in updates] == ["gmv"])
    context.exit(0 if all(each.is_sound for each in updates) else BAD_DATA)


def _show_dry_run(project: Project, load_id: int, form: str) -> None:
    from platform_assets.services.files.previews import preview_undo

    preview = preview_undo(project, load_id)
    if form == "json":
        click.echo(json.dumps(asdict(preview), ensure_ascii=False))
        return
    effects = preview.effects
    if preview.is_dismissal:
        outcome = "It would be dismissed."
    elif effects.events_withdrawn:
        outcome = f"{counted(effects.events_withdrawn, 'event')} would leave silver and gold."
    else:
        outcome = f"{counted(effects.restored, 'row')} would be restored, and {effects.deleted:,} deleted."
    click.echo(f"Load {load_id}, {printable(preview.file)}. {outcome}")
    if effects.bad_rows_closed:
        click.echo(f"{counted(effects.bad_rows_closed, 'DLQ row')} would close.")
    if effects.bad_rows_reopened:
        click.echo(f"Up to {counted(effects.bad_rows_reopened, 'DLQ row')} would open again.")
    if preview.metrics:
        click.echo(f"Any published day that this changes would be restated in {', '.join(preview.metrics)}.")
    for note in (*effects.notes, *preview.warnings):
        say(note)
    say(f"Nothing was changed. To do exactly this, give --if-unchanged {preview.version} in place of --dry-run.")
