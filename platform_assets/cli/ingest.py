"""`ingest`."""

import sys
from pathlib import Path

import click

from platform_assets.cli.output import BAD_DATA, COULD_NOT_RUN, format_option, say
from platform_assets.cli.reporting import INGEST_COLUMNS, if_unchanged_option, show_loads, show_messages
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import Outcome


@click.command()
@click.argument("files", nargs=-1)
@click.option("--force", is_flag=True, help="Load a duplicate again.")
@click.option("--directory-path", metavar="FOLDER", help="The inbox. Default: $DIRECTORY_PATH, or data/inbox.")
@click.option("--archive-path", metavar="FOLDER", help="Default: $ARCHIVE_PATH, or data/archive.")
@click.option("--duplicate-files-path", metavar="FOLDER", help="Default: $DUPLICATE_FILES_PATH, or data/duplicates.")
@click.option("--by", metavar="WHO", help="Your name, for the load log.")
@if_unchanged_option
@format_option
@click.pass_context
def ingest(
    context: click.Context,
    /,
    files: tuple[str, ...],
    force: bool,
    by: str | None,
    if_unchanged: str | None,
    form: str,
    **given: str | None,
) -> None:
    """Load the inbox, or the named files, which stay where they are.

    A file or a folder is a path, or a URL on S3 (s3://), GCS (gs://) or Azure (https://).
    """
    from platform_assets.services.folders import Paths, absolute, folders_of
    from platform_assets.services.ingest import find_files
    from platform_assets.services.load_first import FinishedLoad, is_quick, load_first
    from platform_assets.services.sources import sources_of

    project = Project.open(context.obj)
    paths = Paths(**{name: absolute(path, Path.cwd()) for name, path in given.items() if path})
    sources = sources_of(project)
    named = [absolute(file, Path.cwd()) for file in files]
    try:
        queue = find_files(project, sources, named, paths)
    except (CouldNotRun, OSError) as error:
        from platform_assets.services.alerts import notify_error

        if not named:
            notify_error(project, "ingest could not run", error)
        raise
    # A preview says nothing of the work that other sources have left over.
    chosen = queue.sources if if_unchanged is None else queue.sources_with_new_files()
    queue = queue.only([source.table_name for source in chosen], None)

    def show(outcome: Outcome) -> int:
        loads = outcome.loads + outcome.waiting + queue.unmatched
        if form == "table" and not loads and not outcome.errors:
            say(f"No file is waiting in {folders_of(project, paths).inbox}.")
        return _show(loads, outcome.errors, form)

    def run(finished: FinishedLoad | None = None) -> Outcome:
        from platform_assets.defs.launch import open_launcher

        with open_launcher(project, sources=sources) as launcher:
            return launcher.ingest(chosen, named, force, paths, by, if_unchanged, finished)

    if not chosen:
        _end_dead_runs(project)
        context.exit(show(Outcome()))
    if not is_quick(project, queue):
        context.exit(show(run()))
    finished = load_first(project, queue, force, by, if_unchanged)
    try:
        code = COULD_NOT_RUN if finished.error else show(finished.outcome)
    finally:  # Even if no one reads the output any more.
        run(finished)
    context.exit(code)


def _end_dead_runs(project: Project) -> None:
    """A killed command may have left nothing to do but that. Dagster is imported only then."""
    from platform_assets.services.run_locks import abandoned

    if list(abandoned(project)):
        from platform_assets.defs.dead_runs import end_dead_runs
        from platform_assets.defs.instance import open_instance

        with open_instance(project) as instance:
            end_dead_runs(project, instance)


def _show(loads: list[Load], errors: list[str], form: str) -> int:
    """Returns the exit code."""
    if form != "table":
        show_loads(loads, (*INGEST_COLUMNS, "message"), form)
    elif loads:
        show_loads(loads)
        show_messages(loads)
    for message in errors:
        say(f"Error: {message}")
    sys.stdout.flush()
    return COULD_NOT_RUN if errors else BAD_DATA if any(load.status == "rejected" for load in loads) else 0
