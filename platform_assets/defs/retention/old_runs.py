"""Deletes Dagster's old runs, but none that the UI's current state rests on.

Dagster's own `delete_run` leaves a run's check results, its tags and its SQLite file behind, which is most of its size.
So this works on the tables, which are the same in each of Dagster's SQL storages.
"""

from datetime import datetime
from pathlib import Path

import dagster as dg
import sqlalchemy as sa
from dagster._core.storage.event_log import SqlEventLogStorage, SqliteEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable, SqlEventLogStorageTable
from dagster._core.storage.runs import SqlRunStorage
from dagster._core.storage.runs.schema import RunTagsTable

from platform_assets.core.errors import ConfigError
from platform_assets.core.retention import Pruned

_FINISHED = [dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def is_stored_in(instance: dg.DagsterInstance, folder: Path) -> bool:
    """DAGSTER_HOME does not tell: a run's worker may lack it, and a dagster.yaml may name a shared server."""
    events = instance.event_log_storage
    if not isinstance(events, SqliteEventLogStorage):
        return False
    return Path(events.path_for_shard("index")).resolve().is_relative_to(folder.resolve())


def prune_runs(instance: dg.DagsterInstance, tags: dict[str, str], before: datetime, dry_run: bool) -> Pruned:
    """Only the runs that have these tags."""
    events, runs = instance.event_log_storage, instance.run_storage
    if not isinstance(events, SqlEventLogStorage) or not isinstance(runs, SqlRunStorage):
        raise ConfigError("Dagster's storage is not in a SQL database. Set retention.dagster_days to null.")
    pruned, current = Pruned(), _current_runs(events)
    for run_id in instance.get_run_ids(dg.RunsFilter(statuses=_FINISHED, tags=tags, updated_before=before)):
        if run_id in current:
            pruned.keep("have the latest result of an asset, a day or a check")
            continue
        pruned.removed += 1
        if not dry_run:
            _delete(events, runs, run_id)
    return pruned


def prune_ticks(instance: dg.DagsterInstance, location: str | None, before: datetime) -> None:
    """Of the sensors and schedules in this code location, or else in all."""
    for state in instance.all_instigator_state() if instance.schedule_storage else []:
        if location in (None, state.origin.location_name):
            instance.purge_ticks(state.instigator_origin_id, state.selector_id, before.timestamp())


def _current_runs(events: SqlEventLogStorage) -> set[str]:
    """Those with the latest event of each kind for an asset or a partition, or a check's latest plan or result."""
    log, checks = SqlEventLogStorageTable.c, AssetCheckExecutionsTable.c
    latest_events = (
        sa.select(sa.func.max(log.id))
        .where(log.asset_key.is_not(None))
        .group_by(log.asset_key, log.partition, log.dagster_event_type)
    )
    latest_checks = sa.select(sa.func.max(checks.id)).group_by(
        checks.asset_key, checks.check_name, checks.evaluation_event_storage_id.is_(None)
    )
    query = sa.union(
        sa.select(log.run_id).where(log.id.in_(latest_events)),
        sa.select(checks.run_id).where(checks.id.in_(latest_checks)),
    )
    with events.index_connection() as connection:
        return set(connection.scalars(query))


def _delete(events: SqlEventLogStorage, runs: SqlRunStorage, run_id: str) -> None:
    """The run's own row goes last, so a deletion that was cut short is found again."""
    with events.index_connection() as connection:
        events.delete_events_for_run(connection, run_id)
        connection.execute(AssetCheckExecutionsTable.delete().where(AssetCheckExecutionsTable.c.run_id == run_id))
    if isinstance(events, SqliteEventLogStorage):
        for suffix in ("-wal", "-shm", ""):
            Path(events.path_for_shard(run_id) + suffix).unlink(missing_ok=True)
    runs.delete_run(run_id)
    with runs.connect() as connection:  # SQLite does not cascade unless each connection asks for it.
        connection.execute(RunTagsTable.delete().where(RunTagsTable.c.run_id == run_id))
