"""Tells Dagster what a validation found, so that a failed check says what is wrong, where, and what to do."""

import json
from collections.abc import Iterator
from typing import Any

import dagster as dg

from platform_assets.defs.migration.specs import Migration
from platform_assets.defs.steps import table
from platform_assets.migration.findings import Result, Sample
from platform_assets.migration.runs import Run

SHOWN_SAMPLES = 30


def results_of(context: dg.AssetExecutionContext, migration: Migration, run: Run) -> Iterator[Any]:
    for name, record in run.tables.items():
        if (key := migration.keys.get(name)) in context.selected_asset_keys:
            counts = {
                "source_rows": record.source_rows,
                "dagster/row_count": record.target_rows,
                "differences": record.differences,
            }
            yield dg.MaterializeResult(
                asset_key=key, metadata={"run_id": run.run_id} | {k: v for k, v in counts.items() if v is not None}
            )
    for result in run.results:
        if (
            spec := migration.checks.get((result.table, result.rule))
        ) and spec.key in context.selected_asset_check_keys:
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
