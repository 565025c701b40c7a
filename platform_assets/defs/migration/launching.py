"""The run config of `validate_<config>`, and the attempt that it asks for."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import dagster as dg
from pydantic import Field

from platform_assets.core.errors import ConfigError
from platform_assets.defs.migration.specs import Migration
from platform_assets.migration.run.attempts import Attempt
from platform_assets.migration.run.record import Request

if TYPE_CHECKING:
    from platform_assets.migration.run.validation import Validation

_OF_A_DECISION = {"run_id", "resume", "approve", "approved_by", "approval_reason"}
_FIXED_AT_THE_START = {"tables", "exclude", "agents", "instruction", "no_checkpoint", "recheck"}


class ValidateConfig(dg.Config):
    run_id: str | None = Field(default=None, description="A name for this validation. Default: one from the time.")
    tables: list[str] = Field(default=[], description="Only these. Such a run never clears go-live.")
    exclude: list[str] = Field(default=[], description="All tables but these.")
    not_discovered: list[str] = Field(default=[], description="Set by `validate --auto`: the tables that it left out.")
    agents: list[str] = Field(default=[], description="Only these families of checks.")
    instruction: str = Field(default="", description="Chooses tables and agents, such as: check freshness of orders.")
    force: bool = Field(default=False, description="Go past the gates. A HIGH finding still blocks go-live.")
    fail_on: str | None = Field(default=None, pattern="^(HIGH|MEDIUM|LOW)$", description="Default: HIGH.")
    env: str | None = Field(default=None, description="Also read .env.<env>.")
    target_schema: str | None = None
    report_dir: str | None = None
    skip_reports: bool = False
    no_checkpoint: bool = False
    ci: bool = False
    recheck: str | None = Field(default=None, description="A run's id. Compare only the keys that differed in it.")
    max_rows_per_second: int | None = Field(default=None, ge=1, description="Read no faster than this.")
    started_by: str = Field(default="", description="A name to record with a new run.")
    resume: str | None = Field(
        default=None, description="A blocked run to decide on, or an interrupted one to go on with."
    )
    approve: str | None = Field(default=None, pattern="^(approved|rejected)$", description="approved or rejected.")
    approved_by: str = ""
    approval_reason: str = ""
    findings_digest: str | None = Field(default=None, description="From its report: decide only if that still holds.")


def attempt_of(
    validation: "Validation", context: dg.OpExecutionContext, migration: Migration, config: ValidateConfig
) -> AbstractContextManager[tuple[Attempt, Path]]:
    flags = {name: value for name, value in config.model_dump(exclude=_OF_A_DECISION).items() if value}
    flags["config"] = str(migration.path)
    if config.resume and flags.keys() & _FIXED_AT_THE_START:
        raise ConfigError("To resume a run, leave its tables and agents as they were.")
    if config.resume and config.started_by:
        raise ConfigError("A resumed run keeps the name of whoever started it. Leave that name out.")
    if config.resume and config.approve:
        verdict: Literal["approved", "rejected"] = "approved" if config.approve == "approved" else "rejected"
        return validation.resuming(config.resume, verdict, config.approved_by, config.approval_reason, flags)
    if config.approve or (config.resume and (config.approved_by or config.approval_reason)):
        raise ConfigError("To decide on a run, give its id and approved or rejected.")
    if config.resume:
        return validation.continuing(config.resume, flags)
    chosen = {*context.selected_asset_keys, *(check.asset_key for check in context.selected_asset_check_keys)}
    selected = [name for name, key in migration.table_keys.items() if key in chosen]
    if not config.tables and selected != list(migration.table_keys):
        flags["tables"] = selected
    return validation.starting(Request(**flags), config.run_id)
