"""Stores the events of a migration's checks in batches, as the very rows that Dagster writes one by one.

A table has about thirty checks, and each is planned and then evaluated. For each of those events Dagster runs three
transactions and serializes it three times, which costs more than checking a small table.
"""

from collections.abc import Sequence
from typing import Any

import dagster as dg
import sqlalchemy as sa
from dagster._core.storage.asset_check_execution_record import AssetCheckExecutionRecordStatus as Status
from dagster._core.storage.event_log import SqlEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable, SqlEventLogStorageTable

BATCH_EVENTS = 1000
_PLANNED = dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED
_EVALUATED = dg.DagsterEventType.ASSET_CHECK_EVALUATION


def _check_of(event: dg.EventLogEntry) -> Any:
    return event.get_dagster_event().event_specific_data


def can_wait(event: dg.EventLogEntry) -> bool:
    """A migration's checks are planned all at once, and reported all at once, so no event waits for long."""
    if not event.run_id or event.dagster_event_type not in (_PLANNED, _EVALUATED):
        return False
    check = _check_of(event)
    is_partitioned = check.partitions_subset if event.dagster_event_type == _PLANNED else check.partition
    return check.asset_key.path[0] == "migration" and not is_partitioned


def store(storage: SqlEventLogStorage, events: Sequence[dg.EventLogEntry]) -> None:
    """The events are of one run and one type. SQLite gives the rows of one transaction consecutive ids."""
    rows = [storage._event_to_row(event) for event in events]
    with storage.run_connection(events[0].run_id) as connection:
        connection.execute(SqlEventLogStorageTable.insert(), rows)
    with storage.index_connection() as connection:
        connection.execute(SqlEventLogStorageTable.insert(), rows)
        last = connection.execute(sa.select(sa.func.max(SqlEventLogStorageTable.c.id))).scalar_one()
        ids = range(last - len(rows) + 1, last + 1)
        executions = list(map(_execution, events, rows, ids))
        if events[0].dagster_event_type == _PLANNED:
            connection.execute(AssetCheckExecutionsTable.insert(), executions)
            return
        if _update_planned(connection, executions) == len(events):
            return
    for event, id_ in zip(events, ids, strict=True):  # Some were not planned, and Dagster adds their rows.
        storage.store_asset_check_event(event, id_)


def _execution(event: dg.EventLogEntry, row: dict[str, Any], id_: int) -> dict[str, Any]:
    check = _check_of(event)
    status, target = Status.PLANNED, None
    if event.dagster_event_type == _EVALUATED:
        status, target = Status.SUCCEEDED if check.passed else Status.FAILED, check.target_materialization_data
    return {
        "asset_key": check.asset_key.to_string(),
        "check_name": check.check_name,
        "run_id": event.run_id,
        "execution_status": status.value,
        "evaluation_event": row["event"],
        "evaluation_event_timestamp": row["timestamp"],
        "evaluation_event_storage_id": id_,
        "materialization_event_storage_id": target.storage_id if target else None,
    }


def _update_planned(connection: sa.Connection, executions: list[dict[str, Any]]) -> int:
    columns, key = AssetCheckExecutionsTable.c, ("asset_key", "check_name", "run_id")
    # A parameter that is named as a column would set that column.
    is_same = [columns[name] == sa.bindparam(f"its_{name}") for name in key]
    parameters = [{f"its_{name}" if name in key else name: each[name] for name in each} for each in executions]
    update = AssetCheckExecutionsTable.update().where(*is_same, columns.partition.is_(None))
    return connection.execute(update, parameters).rowcount
