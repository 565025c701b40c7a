"""Ties one source's bronze files, DLQ rows and table to the load log."""

from collections.abc import Iterator

from platform_assets.core.project import Project
from platform_assets.core.wording import counted
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.load.outcome import source_lock
from platform_assets.ingestion.load.verification import bronze_check, table_check
from platform_assets.ingestion.rejections import unresolved
from platform_assets.ingestion.rejections.messages import PULL_AGAIN, how_to_resolve
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.services.doctor import archive
from platform_assets.services.doctor.diagnosis import ProbeResult
from platform_assets.services.folders import lake_files
from platform_assets.storage.locks import distributed_lock
from platform_assets.warehouse.connect import open_warehouse


def check(project: Project, source: Source) -> Iterator[ProbeResult]:
    name, files = source.table_name, lake_files(project)
    has_table = mode_of(source).has_table
    with (
        distributed_lock(project, source_lock(name)) as scratch,
        open_warehouse(project) as warehouse,
        warehouse.reading(stages=True) as session,
    ):
        log = load_log.loads(session, [name])
        active = [load for load in log if load.status == "loaded"]
        gaps = [*bronze_check.of_bronze(files, name, log)]
        if not gaps and has_table:
            gaps += table_check.of_table(session, files, source, log, scratch)
        gaps += bronze_check.of_dlq(session, active)
        bad = dead_letters.count_open(session, name)
    yield from gaps
    if log and not gaps:
        what = "The rows of bronze and the DLQ"
        if has_table:
            what += ", and every cell of the table,"
        yield "ok", f"{what} tie to {counted(len(active), 'load')}."
    with distributed_lock(project, source_lock(name)):  # Hashing is slow, so the warehouse is released first.
        archived = list(archive.check(project, name, log))
    yield from archived
    for load in unresolved.unresolved_rejections(log):
        advice = how_to_resolve(load.load_id, unresolved.name_repeats(load, log))
        if isinstance(source, DatabaseSource):
            advice = PULL_AGAIN
        yield "warning", f"{load.source_filename} stands rejected. {advice}"
    if bad:
        place = "in their database" if isinstance(source, DatabaseSource) else "through `dlq export`"
        yield "warning", f"The DLQ has {counted(bad, 'row')}. See `dlq list`, and correct them {place}."
