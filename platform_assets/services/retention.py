"""Applies the retention settings to the archive and to validations."""

from dataclasses import dataclass

from platform_assets.core.project import Project
from platform_assets.core.retention import Pruned, cutoff
from platform_assets.services.ingest import open_stores
from platform_assets.services.migration.validate import open_run_store


@dataclass(frozen=True)
class Pruning:
    by_setting: dict[str, Pruned]  # Those that are set to keep for ever are left out.


def prune_files(project: Project, dry_run: bool) -> dict[str, Pruned]:
    from platform_assets.ingestion.load.retention import prune_archive
    from platform_assets.migration.retention import prune_runs

    settings, pruned = project.settings.retention, {}
    if settings.archive_days:
        with open_stores(project) as stores:
            pruned["archive_days"] = prune_archive(stores, cutoff(settings.archive_days), dry_run)
    if settings.report_days:
        pruned["report_days"] = prune_runs(project, open_run_store(project), cutoff(settings.report_days), dry_run)
    return pruned
