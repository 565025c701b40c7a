"""What a validation found, as Dagster events, so that a failed check says what is wrong, where, and what to do."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as TargetData,
)

from platform_assets.core.project import Project
from platform_assets.core.wording import as_code, listed
from platform_assets.defs.migration.skipped_checks import silence_missing_outputs, withdraw_planned
from platform_assets.defs.migration.specs import CLEARED, Migration
from platform_assets.defs.steps import cut_table, table
from platform_assets.migration.findings import DATABASE, Finding, Result, Sample
from platform_assets.migration.reports import report, report_files
from platform_assets.migration.run.previous_runs import PreviousRuns
from platform_assets.migration.run.record import Run
from platform_assets.services.migration.validate import open_run_store

SHOWN_SAMPLES, SHOWN_CAUSES = 30, 20


@dataclass(frozen=True)
class Begun:
    """The run has a record, so it can be resumed if the step is stopped."""

    run_id: str


@dataclass(frozen=True)
class Validated:
    """A step's result. The run store has the rest."""

    run_id: str


def end_of(context: dg.OpExecutionContext, migration: Migration, project: Project, run: Run) -> Iterator[Any]:
    context.log.info("%s: %s", run.run_id, report.verdict(run))
    latest = PreviousRuns.of(project, run.request.config).latest()
    if run.decisions and latest not in (None, run.run_id):
        context.log.info(
            "The decision is recorded. The assets and checks stay as the latest run, %s, has them.", latest
        )
        withdraw_planned(context, migration)
        return
    yield from _results_of(context, migration, run, project.console.report(run.run_id))
    # The go-live step does not run after a blocking check fails, and its last result would still show.
    if run.not_cleared:
        yield dg.AssetCheckEvaluation(
            asset_key=migration.go_live,
            check_name=CLEARED,
            passed=False,
            description=as_code(report.verdict(run)),  # It can name tables, and whoever rejected the run.
            severity=dg.AssetCheckSeverity.WARN if run.status != "FAIL" else dg.AssetCheckSeverity.ERROR,
            metadata=described(project, run) | how_to_decide(migration, run),
        )
    withdraw_planned(context, migration)
    if run.status == "FAIL":
        raise dg.Failure(f"{run.run_id}: {report.verdict(run)}", how_to_decide(migration, run), allow_retries=False)


def _results_of(context: dg.OpExecutionContext, migration: Migration, run: Run, link: str) -> Iterator[Any]:
    assets, checks = context.selected_asset_keys, context.selected_asset_check_keys
    _cache_output_keys(context)
    for name, record in run.tables.items():
        key = migration.keys.get(name)
        if key in assets:
            counts = {
                "source_rows": record.source_rows,
                "dagster/row_count": record.target_rows,
                "differences": record.differences,
                "compared_at": record.compared_at,
            }
            yield dg.MaterializeResult(
                asset_key=key, metadata={"run_id": run.run_id} | {k: v for k, v in counts.items() if v is not None}
            )
    if run.plan.whole_database and migration.keys.get(DATABASE) in assets:
        yield dg.MaterializeResult(asset_key=migration.keys[DATABASE], metadata={"run_id": run.run_id})
    # For each `AssetCheckResult`, Dagster goes through all of the step's checks, and stores an output too.
    silence_missing_outputs(context)
    latest = _latest_materializations(context, migration)
    for result in run.results:
        spec = migration.checks.get((result.table, result.rule))
        if spec and spec.key in checks:
            blocks = result.error or any(
                each.severity == "HIGH" and not run.is_resolved(each) for each in result.findings
            )
            yield dg.AssetCheckEvaluation(
                asset_key=spec.asset_key,
                check_name=spec.name,
                passed=result.passed,
                severity=dg.AssetCheckSeverity.ERROR if blocks or result.passed else dg.AssetCheckSeverity.WARN,
                metadata=_evidence(run, result, link),
                blocking=spec.blocking,
                target_materialization_data=latest.get(spec.asset_key),
            )


def _cache_output_keys(context: dg.OpExecutionContext) -> None:
    """Dagster computes them anew for each asset, at a cost of tables times checks. They are fixed for the step."""
    step = context.get_step_execution_context()
    step.get_output_asset_keys = cache(step.get_output_asset_keys)  # type: ignore[method-assign]


def _latest_materializations(context: dg.OpExecutionContext, migration: Migration) -> dict[dg.AssetKey, TargetData]:
    entries = (each.asset_entry for each in context.instance.get_asset_records(list(migration.keys.values())))
    return {
        entry.asset_key: TargetData(storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp)
        for entry in entries
        if (record := entry.last_materialization_record)
    }


def _evidence(run: Run, result: Result, link: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {"could_not_run": result.error} if result.error else {}
    if result.findings:
        metadata |= _findings(run, result.findings, link)
        if result.family == "reconciliation" and result.table in run.tables:
            causes = [
                {"column": cause.column, "cause": cause.description, "count": cause.count, "what to do": cause.advice}
                for cause in run.tables[result.table].causes
                if cause.rule == result.rule
            ]
            if causes:
                metadata["causes"] = table(causes)
            metadata["every_difference"] = f"platform-assets differences {run.run_id}"
    if result.notes:
        metadata["notes"] = " ".join(result.notes)
    if result.not_compared:
        metadata["not_compared"] = table([{"what": each} for each in result.not_compared])
    return metadata


def _findings(run: Run, findings: Sequence[Finding], link: str) -> dict[str, Any]:
    rows, samples, has_waivers = [], [], any(finding.waived for finding in findings)
    for finding in findings:
        row = {"severity": finding.severity, "column": finding.column, "finding": finding.message}
        if run.decisions:
            decision = run.accepted_by(finding)
            row["accepted by"] = decision.approved_by if decision else None
        if has_waivers:
            row["waived because"] = finding.waived
        rows.append(row)
        column = {"column": finding.column} if finding.column else {}
        samples += [column | visible(sample) for sample in finding.samples[: max(1, SHOWN_SAMPLES // len(findings))]]
    metadata: dict[str, Any] = {
        "findings": table(rows),
        "count": sum(finding.count or 1 for finding in findings),
        "what_to_do": " ".join(dict.fromkeys(finding.advice for finding in findings)),
    }
    if samples:
        total = sum(max(finding.count or 0, len(finding.samples)) for finding in findings if finding.samples)
        metadata |= cut_table("sample_rows", samples, link, SHOWN_SAMPLES, total)
    return metadata


def visible(sample: Sample) -> dict[str, object]:
    """In quotes, a trailing space shows, and an empty text is not NULL."""
    return {
        name: "NULL" if value is None else json.dumps(value, ensure_ascii=False) if name.endswith("value") else value
        for name, value in sample.items()
    }


def how_to_decide(migration: Migration, run: Run) -> dict[str, Any]:
    if not run.awaits_decision:
        return {}
    config = f"resume: {json.dumps(run.run_id)}\n      approve: approved  # or rejected\n      approved_by: ''\n      approval_reason: ''\n      findings_digest: '{run.digest}'"
    return {
        "to_decide": dg.MetadataValue.md(
            f"Fix the data and run again, or decide: launch `{migration.job}` with this in its Launchpad, and your name and reason filled in.\n\n"
            f"```yaml\nops:\n  {migration.step}:\n    config:\n      {config}\n```"
        )
    }


def described(project: Project, run: Run) -> dict[str, Any]:
    # The UI sorts these by name.
    metadata: dict[str, Any] = {
        "bottom_line": report.verdict(run),
        "run_id": run.run_id,
        "recommendation": run.recommendation,
    }
    causes, unresolved = report.causes_of(run), run.unresolved()
    link = project.console.report(run.run_id)
    metadata["console"] = dg.MetadataValue.url(link)
    if causes:
        rows = [
            {
                "cause": c["description"],
                "in": listed([p["table"] for p in c["places"]]),
                "count": c["count"],
                "what to do": c["advice"],
            }
            for c in causes
        ]
        metadata |= cut_table("causes", rows, link, SHOWN_CAUSES)
    if unresolved:
        rows = [{"severity": f.severity, "check": f.rule, "finding": str(f)} for f in unresolved]
        metadata |= cut_table("findings", rows, link)
    if run.errors:
        rows = [{"table": e.table, "check": e.rule, "cause": e.error} for e in run.errors]
        metadata |= cut_table("could_not_run", rows, link)
    if run.decisions:
        metadata["decisions"] = table(
            [
                each.model_dump(exclude={"findings", "config_fingerprint", "authenticated"})
                | {"caveats": " ".join(each.caveats)}
                for each in run.decisions
            ]
        )
    if not run.request.skip_reports:
        run_store = open_run_store(project)
        metadata["report"] = dg.MetadataValue.path(report_files.location(run_store, run))
        if report.has_repair(run):
            metadata["repair_script"] = dg.MetadataValue.path(
                report_files.location(run_store, run, report_files.REPAIR)
            )
    return metadata
