"""Tells Dagster what a validation found, so that a failed check says what is wrong, where, and what to do."""

import json
from collections.abc import Iterator
from typing import Any

import dagster as dg

from platform_assets.core.project import Project
from platform_assets.core.wording import as_code, listed
from platform_assets.defs.migration.specs import CLEARED, Migration
from platform_assets.defs.steps import Outcomes, table
from platform_assets.migration.findings import Result, Sample
from platform_assets.migration.reports import report, report_files
from platform_assets.migration.run.record import Run
from platform_assets.services.migration.run_store import open_run_store

SHOWN_SAMPLES = 30


def end_of(
    context: dg.OpExecutionContext, migration: Migration, project: Project, run: Run, outcomes: Outcomes
) -> Iterator[Any]:
    outcomes.found.append(run)
    context.log.info("%s: %s", run.run_id, report.verdict(run))
    yield from _results_of(context, migration, run)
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
    if run.status == "FAIL":
        raise dg.Failure(f"{run.run_id}: {report.verdict(run)}", how_to_decide(migration, run), allow_retries=False)


def _results_of(context: dg.OpExecutionContext, migration: Migration, run: Run) -> Iterator[Any]:
    assets, checks = context.selected_asset_keys, context.selected_asset_check_keys
    for name, record in run.tables.items():
        if (key := migration.keys.get(name)) in assets:
            counts = {
                "source_rows": record.source_rows,
                "dagster/row_count": record.target_rows,
                "differences": record.differences,
            }
            yield dg.MaterializeResult(
                asset_key=key, metadata={"run_id": run.run_id} | {k: v for k, v in counts.items() if v is not None}
            )
    for result in run.results:
        if (spec := migration.checks.get((result.table, result.rule))) and spec.key in checks:
            blocks = result.error or any(
                each.severity == "HIGH" and not run.accepted_by(each) for each in result.findings
            )
            yield dg.AssetCheckResult(
                asset_key=spec.asset_key,
                check_name=spec.name,
                passed=result.passed,
                severity=dg.AssetCheckSeverity.ERROR if blocks or result.passed else dg.AssetCheckSeverity.WARN,
                metadata=_evidence(run, result),
            )


def _evidence(run: Run, result: Result) -> dict[str, Any]:
    said: dict[str, Any] = {"could_not_run": result.error} if result.error else {}
    if findings := result.findings:
        said["findings"] = table(
            [
                {"severity": each.severity, "column": each.column, "finding": each.message}
                | ({"accepted by": by.approved_by if (by := run.accepted_by(each)) else None} if run.decisions else {})
                for each in findings
            ]
        )
        said["count"] = sum(each.count or 1 for each in findings)
        each_shows = max(1, SHOWN_SAMPLES // len(findings))
        samples = [
            ({"column": f.column} if f.column else {}) | visible(s) for f in findings for s in f.samples[:each_shows]
        ]
        if samples:
            said["sample_rows"] = table(samples[:SHOWN_SAMPLES])
        said["what_to_do"] = " ".join(dict.fromkeys(each.advice for each in findings))
        if result.family == "reconciliation":
            if own := [each for each in run.tables[result.table].causes if each.rule == result.rule]:
                said["causes"] = table(
                    [
                        {"column": c.column, "cause": c.description, "count": c.count, "what to do": c.advice}
                        for c in own
                    ]
                )
            said["every_difference"] = f"platform-assets differences {run.run_id}"
    return said | ({"notes": " ".join(result.notes)} if result.notes else {})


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
    if standing := run.unresolved():
        said["findings"] = table([{"severity": f.severity, "check": f.rule, "finding": str(f)} for f in standing[:50]])
    if run.errors:
        said["could_not_run"] = table([{"table": e.table, "check": e.rule, "cause": e.error} for e in run.errors[:50]])
    if run.decisions:
        said["decisions"] = table(
            [each.model_dump(exclude={"findings", "config_fingerprint"}) for each in run.decisions]
        )
    if not run.request.skip_reports:
        said["report"] = dg.MetadataValue.path(report_files.location(run_store := open_run_store(project), run))
        if any(each.repair for each in run.tables.values()):
            said["repair_script"] = dg.MetadataValue.path(report_files.location(run_store, run, report_files.REPAIR))
    return said
