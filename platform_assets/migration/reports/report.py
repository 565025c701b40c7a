"""`<run_id>.json`: a run as programs and people read it."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from platform_assets.core.wording import counted, listed
from platform_assets.migration.config.families import FAMILIES, STAGES
from platform_assets.migration.findings import Finding
from platform_assets.migration.repair.script import Repair, advances_sequence
from platform_assets.migration.reports import coverage
from platform_assets.migration.reports.lag import is_told_apart
from platform_assets.migration.run.record import Run

SCHEMA_VERSION = "1"
# What these find is explained by the causes.
_EXPLAINED_BY_CAUSES = ("row_count", "missing_rows", "extra_rows", "duplicate_rows", "cell_values", "edit_distance")
_ROW_RULES = (
    ("missing_rows", "row", "missing"),
    ("extra_rows", "row", "extra"),
    ("duplicate_rows", "key", "duplicated"),
    ("cell_values", "cell", "changed"),
)


def verdict(run: Run) -> str:
    """Whether go-live is cleared, and over what. The report's `coverage` has the lists that this cuts short."""
    extent = coverage.in_brief(run)
    sentences = [_outcome(run), f"Checked: {extent['checked']}."]
    if extent["not_checked"]:
        sentences.append(f"Not checked: {extent['not_checked']}.")
    return " ".join(sentences)


def _outcome(run: Run) -> str:
    if run.not_cleared:
        return f"Go-live is not cleared: {run.not_cleared}."
    warnings, waived = len(run.unresolved()), sum(bool(each.waived) for each in run.findings)
    accepted = len(run.findings) - warnings - waived
    cautions = []
    if warnings:
        cautions.append(counted(warnings, "warning"))
    if waived:
        cautions.append(f"{counted(waived, 'finding')} waived by the config")
    if accepted:
        cautions.append(f"{counted(accepted, 'finding')} accepted by a sign-off")
    return f"Go-live is cleared, with {' and '.join(cautions)}." if cautions else "Go-live is cleared."


def offered_ddl(run: Run) -> tuple[list[Finding], list[Finding]]:
    """The unwaived findings whose DDL goes into the repair script, and those whose DDL has a script of its own."""
    sequences: list[Finding] = []
    structure: list[Finding] = []
    for finding in run.findings:
        if finding.ddl and not finding.waived:
            (sequences if run.dialect and advances_sequence(finding) else structure).append(finding)
    return sequences, structure


def has_repair(run: Run) -> bool:
    sequences, _ = offered_ddl(run)
    return bool(sequences) or any(table.repair for table in run.tables.values())


def has_ddl(run: Run) -> bool:
    _, structure = offered_ddl(run)
    return bool(structure)


def summary(run: Run) -> dict[str, Any]:
    severities = Counter(each.severity for each in run.unresolved())
    return {
        "run_id": run.run_id,
        "timestamp": run.started_at.isoformat(timespec="seconds"),
        "config": Path(run.request.config).name,
        "state": run.state,
        "overall_status": run.status,
        "go_live_blocked": bool(run.not_cleared),
        "go_live_recommendation": run.recommendation,
        "verdict": verdict(run),
        "exit_code": run.exit_code,
        "awaits_decision": run.awaits_decision,
        "findings": {severity: severities[severity] for severity in ("HIGH", "MEDIUM", "LOW")},
        "errors": len(run.errors),
        "differences": sum(table.differences or 0 for table in run.tables.values()),
        "tables_compared": sum(table.differences is not None for table in run.tables.values()),
        "duration_ms": run.duration_ms,
        "started_by": run.request.started_by,
    }


def causes_of(run: Run) -> list[dict[str, Any]]:
    """Each cause once, with all the places where it was found: the largest, then lost rows, then the rest by size."""
    found: dict[str, dict[str, Any]] = {}
    for name, table in run.tables.items():
        for each in table.causes:
            known = {
                "cause": each.kind,
                "description": each.description,
                "count": 0,
                "advice": each.advice,
                "places": [],
            }
            cause = found.setdefault(each.description, known)
            cause["count"] += each.count
            cause["places"].append({"table": name, "column": each.column, "count": each.count})
    by_size = sorted(found.values(), key=lambda cause: -cause["count"])
    return by_size[:1] + sorted(by_size[1:], key=lambda cause: cause["cause"] not in ("key range", "missing"))


def root_cause(run: Run, between: str = " ") -> str:
    def describe(cause: dict[str, Any]) -> str:
        places = listed([".".join(filter(None, [each["table"], each["column"]])) for each in cause["places"]], 5)
        unit = "cell" if cause["places"][0]["column"] else "row"
        return f"{cause['description']}: {counted(cause['count'], unit)} in {places}."

    causes = causes_of(run)
    others = [
        str(each)
        for each in run.unresolved("HIGH" if causes else "LOW")
        if each.rule not in _EXPLAINED_BY_CAUSES or not causes
    ]
    sentences = [f"The differences have {counted(len(causes), 'cause')}."] if causes else []
    sentences += [describe(cause) for cause in causes[:10]]
    sentences += others[:5]
    return between.join(sentences) or "No unresolved finding needs a cause."


def document(run: Run, repairs: Mapping[str, Repair] | None = None) -> dict[str, Any]:
    model, causes = run.explanation, causes_of(run)
    actions = [f"{each['description']}. {each['advice']}" for each in causes]
    actions += [
        f"{each} {each.advice}" for each in run.unresolved() if each.rule not in _EXPLAINED_BY_CAUSES or not causes
    ]
    decisions = [each.model_dump(mode="json") for each in run.decisions]
    return {
        "schema_version": SCHEMA_VERSION,
        **summary(run),
        "verdict_parts": {"outcome": _outcome(run), **coverage.in_brief(run)},
        "coverage": coverage.in_full(run),
        "unused_waivers": coverage.unused_waivers(run),
        "migration_run_id": run.migration_run_id,
        "dagster_run_id": run.dagster_run_id,
        "source": run.source,
        "target": run.target,
        "validation_mode": run.mode,
        "config_fingerprint": run.config_fingerprint,
        "findings_digest": run.digest,
        "execution_plan": {
            "stages": [[family for family in stage if family in run.plan.families] for stage in STAGES],
            "instruction": run.request.instruction or None,
            "agents": run.plan.families,
            **run.plan.model_dump(exclude={"families"}),
            "gates": [gate.model_dump() for gate in run.gates],
        },
        "tables": {
            name: run.tables[name].model_dump(exclude={"file", "repair", "causes"})
            for name in run.plan.tables
            if name in run.tables
        },
        "agents": {family: _agent(run, family) for family in FAMILIES},
        "root_cause_analysis": root_cause(run),
        "causes": causes,
        "recommended_actions": actions,
        "schema_remediation_queries": [f"{each};" for repair in (repairs or {}).values() for each in repair.structure],
        "repair_script": f"{run.run_id}.repair.sql" if has_repair(run) else None,
        "ddl_script": f"{run.run_id}.ddl.sql" if has_ddl(run) else None,
        "llm": {
            "notes": run.llm_notes,
            "root_cause": model and model.root_cause_analysis,
            **(model.model_dump(exclude={"root_cause_analysis"}) if model else {}),
        },
        "business_impact": impact(run),
        "risk_assessment": verdict(run),
        "human_review_decision": decisions[-1] if decisions else None,
        "human_review_history": decisions,
    }


def _agent(run: Run, family: str) -> dict[str, Any]:
    results = [result for result in run.results if result.family == family]
    findings = [finding for result in results for finding in result.findings]
    errors = [result.model_dump(include={"table", "rule", "error"}) for result in results if result.error]
    fails = any(each.severity == "HIGH" and not run.is_resolved(each) for each in findings)
    warns = any(not each.waived for each in findings)
    statuses = {"ERROR": errors, "FAIL": fails, "WARN": warns, "PASS": results, "SKIPPED": True}
    return {
        "status": next(status for status, holds in statuses.items() if holds),
        "rules_checked": len(results),
        "rules_failed": sum(not result.passed for result in results),
        "failures": [_failure(run, finding) for finding in findings],
        "errors": errors,
        "notes": [{"table": each.table, "rule": each.rule, "note": note} for each in results for note in each.notes],
    }


def _failure(run: Run, finding: Finding) -> dict[str, Any]:
    approval = run.accepted_by(finding)
    added = {
        "fingerprint": finding.fingerprint,
        "accepted_by": approval and approval.approved_by,
        "waived": finding.waived,
    }
    return finding.model_dump(exclude={"digest"}) | added


def _is_lag(run: Run, finding: Finding) -> bool:
    return is_told_apart(run) and finding.severity == "MEDIUM" and finding.rule != "duplicate_rows"


def _tally(findings: list[Finding]) -> str:
    parts = []
    for rule, noun, what in _ROW_RULES:
        total = sum(each.count or 0 for each in findings if each.rule == rule)
        if total:
            parts.append(f"{counted(total, noun)} {what}")
    return ", ".join(parts)


def impact(run: Run) -> str:
    reconciled = [table for table in run.tables.values() if table.differences is not None]
    lag = _tally([each for each in run.findings if _is_lag(run, each)])
    harm = _tally([each for each in run.findings if not _is_lag(run, each)])
    rows = counted(sum(table.source_rows or 0 for table in reconciled), "row")
    sentences = []
    if reconciled:
        nothing = "no loss" if lag else "no difference"
        sentences.append(f"Of {rows} in {counted(len(reconciled), 'table')}: {harm or nothing}.")
    if lag:
        sentences.append(f"In flight, as lag explains: {lag}.")
    if run.unreconciled:
        sentences.append(f"The rows of {listed(run.unreconciled)} were not compared.")
    return " ".join(sentences)
