"""The `validate_<config>` job: one step that checks the tables, and the go-live behind its blocking checks."""

from collections.abc import Iterator
from typing import Any, Literal

import dagster as dg
from pydantic import Field

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import listed
from platform_assets.defs.migration import events, slack
from platform_assets.defs.migration.specs import CLEARED, Migration
from platform_assets.defs.steps import Outcomes, ProjectResource, failure, plain_failures, table
from platform_assets.migration import report
from platform_assets.migration.runs import Request, Run
from platform_assets.starter import example_migration

_OF_A_DECISION = {"run_id", "resume", "approve", "approved_by", "approval_reason"}
_FIXED_AT_THE_START = {"tables", "exclude", "agents", "instruction", "no_checkpoint"}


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
    resume: str | None = Field(default=None, description="The id of a blocked validation to decide on.")
    approve: str | None = Field(default=None, pattern="^(approved|rejected)$", description="approved or rejected.")
    approved_by: str = ""
    approval_reason: str = ""
    findings_digest: str | None = Field(default=None, description="From its report: decide only if that still holds.")


def definitions_of(migration: Migration) -> dg.Definitions:
    assets = [_tables(migration), _go_live(migration)]
    job = dg.define_asset_job(
        migration.job, assets, description="Compares the target with its source, and gates go-live."
    )
    return dg.Definitions(assets=assets, jobs=[job])


def _validate(context: dg.AssetExecutionContext, migration: Migration, config: ValidateConfig, project: Project) -> Run:
    from platform_assets.migration.validation import Validation

    example_migration.prepare(project, migration.path)
    flags = {name: value for name, value in config.model_dump(exclude=_OF_A_DECISION).items() if value}
    flags["config"] = str(migration.path)
    validation = Validation(project, context.run.run_id)
    if config.resume or config.approve:
        if not config.resume or not config.approve or flags.keys() & _FIXED_AT_THE_START:
            raise ConfigError(
                "To decide on a run, give its id and approved or rejected, and leave its tables and agents as they were."
            )
        verdict: Literal["approved", "rejected"] = "approved" if config.approve == "approved" else "rejected"
        return validation.resume(config.resume, verdict, config.approved_by, config.approval_reason, flags)
    chosen = {*context.selected_asset_keys, *(check.asset_key for check in context.selected_asset_check_keys)}
    if not config.tables and (some := [name for name, key in migration.keys.items() if key in chosen]) != list(
        migration.keys
    ):
        flags["tables"] = some
    return validation.start(Request(**flags), config.run_id)


def _tables(migration: Migration) -> dg.AssetsDefinition:
    described = "This table in the target, checked against its source."
    specs = [
        dg.AssetSpec(key, description=described, group_name=_group(migration), skippable=True)
        for key in migration.keys.values()
    ]

    @dg.multi_asset(name=migration.step, specs=specs, check_specs=list(migration.checks.values()), can_subset=True)
    def check_tables(
        context: dg.AssetExecutionContext,
        config: ValidateConfig,
        project: ProjectResource,
        outcomes: dg.ResourceParam[Outcomes],
    ) -> Iterator[Any]:
        with plain_failures(outcomes, context, project):
            run = _validate(context, migration, config, opened := project.open())
            slack.tell(opened, run)
        outcomes.found.append(run)
        context.log.info("%s: %s", run.run_id, report.verdict(run))
        yield from events.results_of(context, migration, run)
        # The go-live step does not run after a blocking check fails, and its last result would still show.
        if run.not_cleared:
            yield dg.AssetCheckEvaluation(
                asset_key=migration.go_live,
                check_name=CLEARED,
                passed=False,
                description=report.verdict(run),
                severity=dg.AssetCheckSeverity.WARN if run.status != "FAIL" else dg.AssetCheckSeverity.ERROR,
                metadata=_described(opened, run) | events.how_to_decide(migration, run),
            )
        if run.status == "FAIL":
            raise dg.Failure(
                f"{run.run_id}: {report.verdict(run)}", events.how_to_decide(migration, run), allow_retries=False
            )

    return check_tables


def _go_live(migration: Migration) -> dg.AssetsDefinition:
    check = dg.AssetCheckSpec(
        CLEARED,
        asset=migration.go_live,
        description="Passes only if the latest run checked everything and found nothing that blocks.",
    )

    @dg.asset(
        key=migration.go_live,
        deps=migration.keys.values(),
        check_specs=[check],
        group_name=_group(migration),
        output_required=False,
    )
    def go_live(
        context: dg.AssetExecutionContext, project: ProjectResource, outcomes: dg.ResourceParam[Outcomes]
    ) -> Iterator[Any]:
        """Materializes only while the latest validation clears the switch to the target."""
        from platform_assets.migration.validation import why_not_live

        with plain_failures(outcomes, context, project):
            run, reason = why_not_live(opened := project.open(), migration.path)
        said = (_described(opened, run) if run else {}) | ({"bottom_line": reason} if reason else {})
        if not reason:
            yield dg.MaterializeResult(metadata=said)
        # A run that was asked for a part, and passed it, has done its work.
        partial = run and run.dagster_run_id == context.run.run_id and run.exit_code == 0
        severity = dg.AssetCheckSeverity.WARN if partial and reason else dg.AssetCheckSeverity.ERROR
        yield dg.AssetCheckResult(check_name=CLEARED, passed=not reason, severity=severity, metadata=said)
        if reason and not partial:
            raise failure(reason)

    return go_live


def _group(migration: Migration) -> str:
    return f"migration_{migration.name.replace('-', '_')}"


def _described(project: Project, run: Run) -> dict[str, Any]:
    # The UI sorts these by name.
    said: dict[str, Any] = {
        "bottom_line": report.verdict(run),
        "run_id": run.run_id,
        "recommendation": run.recommendation,
    }
    if causes := report.causes_of(run):
        said["causes"] = table(
            [
                {
                    "cause": c["description"],
                    "in": listed([p["table"] for p in c["places"]]),
                    "count": c["count"],
                    "what to do": c["advice"],
                }
                for c in causes[:20]
            ]
        )
    if standing := run.standing():
        said["findings"] = table([{"severity": f.severity, "check": f.rule, "finding": str(f)} for f in standing[:50]])
    if run.errors:
        said["could_not_run"] = table([{"table": e.table, "check": e.rule, "cause": e.error} for e in run.errors[:50]])
    if run.decisions:
        said["decisions"] = table(
            [each.model_dump(exclude={"findings", "config_fingerprint"}) for each in run.decisions]
        )
    if not run.request.skip_reports:
        said["report"] = dg.MetadataValue.path(path := report.path_of(project, run))
        if any(each.repair for each in run.tables.values()):
            said["repair_script"] = dg.MetadataValue.path(path.with_suffix(".repair.sql"))
    return said
