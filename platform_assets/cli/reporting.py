"""What the commands about files share: showing loads, and checking a source's name."""

from collections.abc import Sequence

import click

from platform_assets.cli.output import say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.ingestion.load.load_log import Load

INGEST_COLUMNS = ("file", "source", "status", "load_id", "rows_read", "rows_invalid", "inserted", "updated", "deleted")
LOG_COLUMNS = (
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

if_unchanged_option = click.option(
    "--if-unchanged", metavar="VERSION", help="Do nothing if the source has changed since the preview that gave this."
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
            message = (
                load.message
                if load.message.startswith(load.source_filename)
                else f"{load.source_filename}: {load.message}"
            )
            say("\n" + message.replace("\n", "\n  "))
    if any(load.load_id and load.rows_invalid for load in loads):
        say("\nFor the bad rows that are still open, see `dlq list`.")


def known_source(project: Project, name: str | None) -> str | None:
    """A misspelled name would otherwise look like a source with nothing wrong."""
    from platform_assets.services.sources import sources_of

    if name is None:
        return None
    names = {source.table_name.lower(): source.table_name for source in sources_of(project)}
    if name.lower() not in names:
        raise ConfigError(f"There is no source {name}. The sources are {', '.join(names.values())}.")
    return names[name.lower()]
