"""Keeps the checks that a run did not come to from showing as failed.

Dagster notes each selected check as planned when a run is created. If the run fails, as it does at a blocked gate, it shows
every check that is still planned as failed, and it has no event that says that a check was skipped.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from dagster._core.storage.asset_check_execution_record import AssetCheckExecutionRecordStatus
from dagster._core.storage.event_log import SqlEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable
from dagster._core.storage.legacy_storage import LegacyEventLogStorage

from platform_assets.defs.migration.specs import Migration

_KEYS_PER_STATEMENT = 500


def withdraw_planned(context: dg.OpExecutionContext, migration: Migration) -> None:
    """Removes this run's planned checks that have no result from Dagster's index of checks. The run's log is untouched."""
    storage = context.instance.event_log_storage
    if isinstance(storage, LegacyEventLogStorage):
        storage = storage._storage.event_log_storage
    if not isinstance(storage, SqlEventLogStorage):
        return
    columns = AssetCheckExecutionsTable.c
    planned = AssetCheckExecutionsTable.delete().where(
        columns.run_id == context.run.run_id, columns.execution_status == AssetCheckExecutionRecordStatus.PLANNED.value
    )
    keys = [key.to_string() for key in (*migration.keys.values(), migration.go_live)]
    with storage.index_connection() as connection:
        for start in range(0, len(keys), _KEYS_PER_STATEMENT):
            connection.execute(planned.where(columns.asset_key.in_(keys[start : start + _KEYS_PER_STATEMENT])))


@contextmanager
def withdrawing_if_stopped(context: dg.OpExecutionContext, migration: Migration, is_resumed: bool) -> Iterator[None]:
    """A stop, or a decision that is refused, says nothing about the data. A new run that cannot check it does fail."""
    try:
        yield
    except BaseException as error:
        if is_resumed or not isinstance(error, Exception):
            withdraw_planned(context, migration)
        raise


def _is_about_other_checks(record: logging.LogRecord) -> bool:
    return not record.getMessage().startswith("Blocking asset check 'migration/")


def silence_missing_results() -> None:
    """Dagster warns that go-live is not gated by a check with no result. It is: it reads the stored run."""
    logging.getLogger("dagster._core.execution.plan.active").addFilter(_is_about_other_checks)


def silence_missing_outputs(context: dg.OpExecutionContext) -> None:
    """Dagster would list every check as an output that the step did not yield, though each has its evaluation."""
    context.log.addFilter(lambda record: "did not yield or return expected outputs" not in str(record.msg))
