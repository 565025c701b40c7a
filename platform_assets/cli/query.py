"""`sql`."""

from pathlib import Path

import click

from platform_assets.cli.output import format_option, show
from platform_assets.core.project import Project


@click.command()
@click.argument("query")
@click.option("--lake", is_flag=True, help="Query bronze.<source>, and silver., gold. or history.<metric>.")
@format_option
@click.pass_obj
def sql(folder: Path | None, query: str, lake: bool, form: str) -> None:
    """Run a read-only query on the warehouse, or on views of the lake."""
    from platform_assets.services.query import run_query

    with run_query(Project.open(folder), query, lake, "--lake") as result:
        show(result.columns, result.rows, form)
