"""What one server works on."""

from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from platform_assets.core.project import Project
from platform_assets.ingestion.sources.source import Source
from platform_assets.services.sources import current_sources
from platform_assets.web.commands import Commands
from platform_assets.web.migrations.runs import MigrationRuns
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.access import Access


class Site:
    def __init__(
        self,
        project: Project,
        host: str = "127.0.0.1",
        report_dir: Path | None = None,
        config_dir: Path | None = None,
        dagster_url: str = "http://127.0.0.1:3000",
    ) -> None:
        self.project, self.dagster_url = project, dagster_url.rstrip("/")
        self.access = Access(project.variables, host)
        self.commands = Commands(project)
        self.migrations = MigrationRuns(project, report_dir, config_dir)


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def _current_project(request: Request) -> Project:
    """Opened for each request, so that a change to platform.yaml shows without a restart."""
    return Project.open(site_of(request).project.root)


ThisSite = Annotated[Site, Depends(site_of)]
ThisProject = Annotated[Project, Depends(_current_project)]


def named_source(project: ThisProject, source_name: str) -> Source:
    for source in current_sources(project):
        if source.table_name == source_name:
            return source
    raise Refusal(404, f"There is no source {source_name}. The Files page lists them all.")
