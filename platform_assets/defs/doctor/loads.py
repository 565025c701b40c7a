"""Ties one source's bronze files, DLQ rows and table to the load log."""

from collections.abc import Iterator

from platform_assets.core.project import Project
from platform_assets.core.wording import counted
from platform_assets.defs.doctor.diagnosis import Said
from platform_assets.defs.folders import lake_files
from platform_assets.ingestion import dlq, load_log, rejections
from platform_assets.ingestion.load import reconciliation, table_check
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.outcome import source_lock
from platform_assets.ingestion.sources import Source
from platform_assets.storage.locks import shared_turn
from platform_assets.warehouse.connect import open_warehouse


def check(project: Project, source: Source) -> Iterator[Said]:
    name, files = source.table_name, lake_files(project)
    has_table = mode_of(source).has_table
    with (
        shared_turn(project, source_lock(name)) as scratch,
        open_warehouse(project) as warehouse,
        warehouse.reading(stages=True) as session,
    ):
        log = load_log.loads(session, [name])
        standing = [load for load in log if load.status == "loaded"]
        gaps = [*reconciliation.of_bronze(files, name, log)]
        if not gaps and has_table:
            gaps += table_check.of_table(session, files, source, log, scratch)
        gaps += reconciliation.of_dlq(session, standing)
        bad = dlq.count_open(session, name)
    yield from gaps
    if log and not gaps:
        what = "The rows of bronze and the DLQ"
        if has_table:
            what += ", and every cell of the table,"
        yield "ok", f"{what} tie to {counted(len(standing), 'load')}."
    for load in rejections.standing_rejections(log):
        way_out = rejections.way_out(load.load_id, rejections.name_repeats(load, log))
        yield "warning", f"{load.source_filename} stands rejected. {way_out}"
    if bad:
        yield "warning", f"The DLQ has {counted(bad, 'row')}. See `dlq list`, and correct them through `dlq export`."
