"""The routes that read sources and loads. Each page calls the route that has its content."""

from datetime import date
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from platform_assets.ingestion.load.log_search import LoadFilter
from platform_assets.services.files import loads, states
from platform_assets.services.files.dependents import metrics_on
from platform_assets.services.files.expectations import expectations_of
from platform_assets.services.files.uploads import Uploads
from platform_assets.web.bodies import EMPTY_AS_NONE, Text
from platform_assets.web.files.answers import FilesAnswer, LoadAnswer, LoadsAnswer, SourceAnswer, WaitingUpload
from platform_assets.web.refusals import Refusal
from platform_assets.web.site import ThisProject, ThisSite, named_source

router = APIRouter(tags=["Files"])

LoadId = Annotated[int, Path(ge=0, lt=2**63)]
Day = Annotated[date | None, EMPTY_AS_NONE]


class LoadQuery(BaseModel):
    source: Text = ""
    status: Literal["", "loaded", "rejected", "duplicate", "undone", "dismissed"] = ""
    file: Text = Field(default="", description="Any part of the file's name.")
    by: Text = Field(default="", description="Any part of the name of who loaded or undid it.")
    since: Day = Field(default=None, description="The first day, in UTC.")
    through: Day = Field(default=None, description="The last day, in UTC.")
    before: int | None = Field(default=None, ge=1, lt=2**63, description="The previous page's `next_before`.")


def upload_url(upload_id: str) -> str:
    return f"/files/uploads/{upload_id}"


@router.get("/api/files")
def get_files(project: ThisProject) -> FilesAnswer:
    """Each source's state, the files in the inbox that match no source, and the uploads that wait."""
    waiting = Uploads(project).waiting()
    return FilesAnswer(
        **vars(states.overview(project)),
        uploads=[WaitingUpload(name=each.name, by=each.by, pageUrl=upload_url(each.id)) for each in waiting],
        upload_mb=project.settings.console.upload_mb,
    )


@router.get("/api/files/sources/{name}")
def get_source(name: str, project: ThisProject) -> SourceAnswer:
    """One source's state, and what it expects of a file."""
    source = named_source(project, name)
    found = states.overview(project, only=name)
    return SourceAnswer(
        state=next(iter(found.sources), None),
        expects=expectations_of(source),
        metrics=metrics_on(project, name)[0],
        errors=found.errors,
    )


@router.get("/api/files/loads")
def get_loads(query: Annotated[LoadQuery, Query()], project: ThisProject) -> LoadsAnswer:
    """A page of the load log, newest first."""
    wanted = LoadFilter(query.source, query.status, query.file, query.by, query.since, query.through)
    return LoadsAnswer(**vars(loads.find_loads(project, wanted, query.before)))


@router.get("/api/files/loads/{load_id}")
def get_load(load_id: LoadId, site: ThisSite, project: ThisProject) -> LoadAnswer:
    """What became of one file."""
    found = loads.load_detail(project, load_id)
    if found is None:
        raise Refusal(404, f"There is no load {load_id}. The Loads page lists them all.")
    run_id = found.load.run_id
    return LoadAnswer(**vars(found), dagster_url=f"{site.dagster_url}/runs/{quote(run_id)}" if run_id else None)
