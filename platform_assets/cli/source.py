"""`source infer`, `source check` and `source preview`."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click
from pydantic import ValidationError

from platform_assets.cli.output import BAD_DATA, format_option, say
from platform_assets.cli.reporting import INGEST_COLUMNS, known_source, show_loads, show_messages
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import describe_errors

if TYPE_CHECKING:
    from platform_assets.ingestion.inbox.incoming import Arrival


def _arrivals(context: click.Context, file: str) -> list["Arrival"]:
    """The file as `ingest` would see it. A zip gives its members."""
    from platform_assets.services.folders import absolute, folders_of

    return folders_of(Project.open(context.obj)).arrivals([absolute(file, Path.cwd())])


def _sample(context: click.Context, file: str) -> "Arrival":
    from platform_assets.ingestion.inbox import incoming
    from platform_assets.ingestion.inbox.names import is_zip
    from platform_assets.services.folders import absolute, folders_of

    if is_zip(file):
        raise ConfigError(f"{file} is a zip, whose files may differ. Unpack it, and name one of them.")
    if "://" not in file:
        return incoming.named([file])[0]
    folders = folders_of(Project.open(context.obj))
    return incoming.named([absolute(file, Path.cwd())], folders.split_at_name)[0]


@click.group()
def source() -> None:
    """Write and try sources."""


@source.command()
@click.argument("file")
@click.option("--encoding", help="Of a CSV file that is not UTF-8, such as cp1252.")
@click.option("--sheet-name", help="Of a workbook. Default: the sheet with the most rows.")
@click.option("--skip-rows", type=int, help="Rows to pass over before the header is looked for.")
@click.option("--array-path", help="Of a JSON file. Default: its first array of objects.")
@click.pass_context
def infer(context: click.Context, /, file: str, **options: object) -> None:
    """Print a source class for a sample file. Save it in sources/."""
    from platform_assets.ingestion.inference import source_file
    from platform_assets.metrics.gmv.feeds import FEEDS

    arrival = _sample(context, file)
    given = {name: value for name, value in options.items() if value is not None}
    try:
        with tempfile.TemporaryDirectory() as scratch:
            inferred = source_file.infer(arrival.fetch(Path(scratch)), given, reserved=FEEDS)
    except ValidationError as error:
        raise ConfigError(f"{describe_errors(error)}.") from None
    click.echo(inferred.code, nl=False)
    for remark in inferred.remarks:
        say(remark)
    if inferred.loads:
        say(f"This loads {arrival.name}; read its comments. Save it as sources/{inferred.table_name}.py.")
    context.exit(0 if inferred.loads else BAD_DATA)


@source.command()
@click.argument("file")
@click.option("--source", "name", metavar="NAME", help="Try it as this source, whatever its name.")
@format_option
@click.pass_context
def check(context: click.Context, file: str, name: str | None, form: str) -> None:
    """Show what a file would load, fail and change. Nothing is written."""
    from platform_assets.ingestion.inbox import incoming
    from platform_assets.ingestion.load.dry_run import try_file
    from platform_assets.services.folders import lake_files
    from platform_assets.services.sources import sources_of
    from platform_assets.warehouse.connect import open_warehouse

    project, arrivals = Project.open(context.obj), _arrivals(context, file)
    sources = {each.table_name: each for each in sources_of(project)}
    batches, unmatched = incoming.assign(arrivals, list(sources.values()))
    name = known_source(project, name)
    if name:
        batches, unmatched = {name: arrivals}, []
    if not batches and unmatched[0].status == "unmatched":
        raise ConfigError(
            f"{unmatched[0].message} To try it as a source, add --source NAME; for a new one, `source infer`."
        )
    with open_warehouse(project) as warehouse:
        lake = lake_files(project)
        loads = [try_file(warehouse, lake, sources[each], arrival) for each in batches for arrival in batches[each]]
    loads += unmatched
    columns = [column for column in INGEST_COLUMNS if column != "load_id"]
    if form != "table":
        columns.append("message")
    show_loads(loads, columns, form)
    if form == "table":
        show_messages(loads)
    say("\nThat is what `ingest` would do. Nothing was written.")
    context.exit(BAD_DATA if any(load.status == "rejected" for load in loads) else 0)


@source.command()
@click.argument("folder")
@click.pass_context
def preview(context: click.Context, folder: str) -> None:
    """Print, as JSON, what `ingest` would do with this folder as its inbox, with sample rows. Nothing is written."""
    from platform_assets.services.files.previews import preview_inbox
    from platform_assets.services.folders import absolute

    found = preview_inbox(Project.open(context.obj), absolute(folder, Path.cwd()))
    click.echo(json.dumps(asdict(found), ensure_ascii=False))
    context.exit(BAD_DATA if any(file.status == "rejected" for file in found.files) else 0)
