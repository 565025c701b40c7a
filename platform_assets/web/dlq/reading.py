"""What the pages and the API read, each through one function."""

from typing import Annotated

from fastapi import Depends, Query
from pydantic import Field

from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.sources.matching import exported_from
from platform_assets.ingestion.sources.source import Source
from platform_assets.services.dlq import browse, correct
from platform_assets.services.files.loads import reading
from platform_assets.web.bodies import EMPTY_AS_NONE
from platform_assets.web.refusals import Refusal
from platform_assets.web.site import ThisProject, named_source

Number = Annotated[int, Field(ge=1, lt=2**31)]
OptionalNumber = Annotated[Number | None, EMPTY_AS_NONE]


ThisSource = Annotated[Source, Depends(named_source)]


def _filters(
    source: ThisSource,
    load: OptionalNumber = None,
    column: str | None = None,
    value: Annotated[str | None, Query(description="A bad value in `column`. Empty means a blank cell.")] = None,
    cause: str | None = None,
) -> Selection:
    if value is not None and not column:
        raise Refusal(422, "Name the column that has the bad value.")
    return Selection(source.table_name, load, column or None, value, cause or None)


Filters = Annotated[Selection, Depends(_filters)]


def open_rows(project: ThisProject, source: ThisSource, chosen: Filters, page: Number = 1) -> browse.OpenRows:
    """Lists a page of open bad rows with their causes, and the most common bad values."""
    with reading(project) as session:
        return browse.open_page(session, source, chosen, page)


def discarded_rows(project: ThisProject, source: ThisSource, page: Number = 1) -> browse.Discards:
    """Lists a page of discarded rows, with who discarded each, when and why."""
    with reading(project) as session:
        return browse.discarded_page(session, source.table_name, page)


def correction(project: ThisProject, source: ThisSource, load_id: Number) -> correct.CorrectionResult:
    """Says what became of the rows of one correction."""
    with reading(project) as session:
        found = load_log.loads(session, [source.table_name], load_id=load_id)
    if not found or not exported_from(found[0].source_filename):
        raise Refusal(404, f"Load {load_id} is not a correction of {source.table_name}.")
    return correct.result_of(found[0])
