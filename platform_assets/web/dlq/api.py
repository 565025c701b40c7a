"""The routes that answer with JSON or a file."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import Field
from starlette.background import BackgroundTask

from platform_assets.core import limits
from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.matching import FROM_GRID, exported_from
from platform_assets.services.dlq import correct
from platform_assets.services.dlq.discard import parse_ids
from platform_assets.services.dlq.export import AT_THE_ORIGIN, export_rows
from platform_assets.services.files import loads
from platform_assets.web.bodies import UPLOAD, Body, Text, save_upload
from platform_assets.web.dlq import reading
from platform_assets.web.dlq.reading import Filters, Number, ThisSource
from platform_assets.web.dlq.saving import Saved, private_inbox, save
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.rights import Corrector
from platform_assets.web.site import ThisProject, ThisSite

router = APIRouter(prefix="/api/dlq/{source_name}", tags=["Bad rows"])
router.get("/rows")(reading.open_rows)
router.get("/discards")(reading.discarded_rows)
router.get("/corrections/{load_id}")(reading.correction)

_MAX_NAME_BYTES = 200

RowId = Annotated[str, Field(pattern="^L[0-9]{1,9}-R[0-9]{1,15}$", examples=["L3-R14"])]
# It becomes a command's argument, which can hold no NUL.
Argument = Annotated[str, Field(max_length=limits.INSTRUCTION_LENGTH, pattern=r"^[^\x00]*$")]
Cell = Annotated[str, Field(max_length=limits.CORRECTIONS_BODY)] | None


class RowCorrection(Body):
    id: RowId
    cells: dict[str, Cell] = Field({}, description="The new values, by field. Other cells stay as they are.")
    checked: bool = Field(False, description="The cells of this damaged row are in their right places.")


class Corrections(Body):
    rows: list[RowCorrection] = Field(min_length=1, max_length=limits.NAMED_BAD_ROWS)


class RowFilters(Body):
    load: Number | None = None
    cause: Argument | None = None
    expect: Number | None = Field(None, description="Change nothing unless this many rows are selected.")


class Replacement(RowFilters):
    column: Argument
    value: Argument = Field(description="The bad value. Empty means a blank cell.")
    replacement: Cell = Field(description="Empty means NULL.")


class RowsToDiscard(RowFilters):
    ids: list[RowId] = Field([], max_length=limits.NAMED_BAD_ROWS)
    column: Argument | None = None
    value: Argument | None = None
    reason: Text = Field(min_length=1)


@dataclass(frozen=True)
class RowsDiscarded:
    message: str
    pageUrl: str


@router.post("/corrections")
def correct_rows(site: ThisSite, project: ThisProject, by: Corrector, source: ThisSource, body: Corrections) -> Saved:
    """Loads corrected rows. One that is still bad stays open, with its new causes."""
    ids = parse_ids([row.id for row in body.rows])
    edits = {dlq_id: correct.Edit(row.cells, row.checked) for dlq_id, row in zip(ids, body.rows, strict=True)}
    if len(edits) < len(ids):
        raise Refusal(422, "Send each row once.")
    with private_inbox(source) as folder:
        with loads.reading(project) as session:
            path = correct.write_edits(session, source, edits, folder)
        return save(site, project, source, path, by)


@router.post("/replacements")
def replace_value(site: ThisSite, project: ThisProject, by: Corrector, source: ThisSource, body: Replacement) -> Saved:
    """Corrects every open row that has one bad value in a column."""
    chosen = Selection(source.table_name, body.load, body.column, body.value, body.cause)
    with private_inbox(source) as folder:
        with loads.reading(project) as session:
            path, skipped = correct.write_replacement(
                session, source, chosen, body.replacement or None, body.expect, folder
            )
        return save(site, project, source, path, by, skipped)


@router.post("/discards")
def discard_rows(site: ThisSite, by: Corrector, source: ThisSource, body: RowsToDiscard) -> RowsDiscarded:
    """Discards open rows, by id or by filter. They are kept, with the reason."""
    flags = body.model_dump(exclude={"ids"})
    output = site.commands.run("dlq discard", *body.ids, source=source.table_name, by=by, **flags)
    return RowsDiscarded(output.stdout.strip(), f"{ConsoleLinks().bad_rows(source.table_name)}/discarded")


@router.get("/workbook", response_class=FileResponse)
def download_workbook(
    project: ThisProject,
    source: ThisSource,
    chosen: Filters,
    form: Annotated[Literal["xlsx", "csv"], Query(alias="format")] = "xlsx",
) -> FileResponse:
    """Gives the open rows that can be corrected, as a file that is safe in a spreadsheet."""
    if isinstance(source, DatabaseSource):
        raise Refusal(409, AT_THE_ORIGIN)
    folder, path = tempfile.mkdtemp(), None
    try:
        path = export_rows(project, source, chosen, Path(folder), form)
    except ConfigError as error:
        raise Refusal(409, str(error).replace("Use --format csv", "Download them as CSV")) from None
    finally:
        if path is None:
            shutil.rmtree(folder)
    if path is None:
        raise Refusal(404, "None of these rows is open and can be corrected, so there is no workbook.")
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))


@router.put("/workbook", openapi_extra=UPLOAD)
async def upload_workbook(
    request: Request,
    site: ThisSite,
    project: ThisProject,
    by: Corrector,
    source: ThisSource,
    file: Annotated[str, Query(alias="name")],
) -> Saved:
    """Loads a corrected workbook. Rows that someone else has corrected or discarded since are left out."""
    is_plain = file.isprintable() and len(file.encode()) <= _MAX_NAME_BYTES and FROM_GRID not in file
    if not is_plain or exported_from(file) != source.table_name.lower():
        raise Refusal(
            422, f"Upload the workbook under the name that it came with, which starts dlq-{source.table_name}-."
        )
    with private_inbox(source) as folder:
        await save_upload(request, folder / file)
        return await run_in_threadpool(save, site, project, source, folder / file, by)
