"""`sql`."""

import re
from pathlib import Path

import click

from platform_assets.cli.output import format_option, show
from platform_assets.core.project import Project
from platform_assets.warehouse.session import QueryError

_NO_TABLE = re.compile("does not exist|doesn't exist|Invalid object name|Not found: Table")


@click.command()
@click.argument("query")
@click.option("--lake", is_flag=True, help="Query bronze.<source>, and silver., gold. or history.<metric>.")
@format_option
@click.pass_obj
def sql(folder: Path | None, query: str, lake: bool, form: str) -> None:
    """Run a read-only query on the warehouse, or on views of the lake."""
    from platform_assets.warehouse.connect import open_warehouse

    project = Project.open(folder)
    if lake:
        from platform_assets.services.lake_views import open_lake_views
        from platform_assets.warehouse.dialects.duckdb import DuckDBSession

        with open_lake_views(project) as views:
            answer = DuckDBSession(views.sql).query(query)
            show(answer.columns, answer.rows, form)
    else:
        with open_warehouse(project) as warehouse, warehouse.reading() as session:
            try:
                answer = session.query(query)
            except QueryError as error:
                hint = "\nFeeds, silver and gold are in the lake: add --lake." * bool(_NO_TABLE.search(str(error)))
                raise QueryError(f"{error}{hint}") from None
            show(answer.columns, answer.rows, form)
