"""A run that compares only the keys that differed in an earlier one."""

from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.run.record import Plan, Run
from platform_assets.migration.run.run_store import RunStore


def narrowed(plan: Plan, config: Config, earlier: Run) -> Plan:
    """Other rows may have changed since, so a recheck never clears go-live."""
    if not config.has_fingerprint(earlier.config_fingerprint):
        raise ConfigError(f"{earlier.run_id} had another config, so its keys may not fit. Run it without --recheck.")
    tables = [name for name in plan.tables if name in earlier.tables and earlier.tables[name].file]
    if not tables:
        raise ConfigError(f"{earlier.run_id} stored no difference in these tables. Run it without --recheck.")
    return plan.model_copy(
        update={
            "tables": tables,
            "families": ["reconciliation"],
            "left_out": [f"all but the rows that differed in {earlier.run_id}"],
            "whole_database": False,
        }
    )


def earlier_differences(run_store: RunStore, run: Run) -> dict[str, Path]:
    """By table, the file of the keys to compare. It is empty unless the run is a recheck."""
    if not run.request.recheck:
        return {}
    earlier = run_store.read(run.request.recheck)
    files = {name: earlier.tables[name].file for name in run.plan.tables if name in earlier.tables}
    return {name: run_store.file(earlier.run_id, file) for name, file in files.items() if file}
