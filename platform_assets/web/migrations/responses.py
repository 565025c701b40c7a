"""The shapes of the migration API's answers, for OpenAPI.

A report is sent as it is stored, and not through these models, so that no key of an earlier release is lost. A test
holds the answers against them.
"""

from typing import Any, Literal

from pydantic import BaseModel, Field

from platform_assets.migration.findings import Severity

State = Literal["running", "paused", "finished", "rejected", "not_started", "interrupted"]


class RunSummary(BaseModel):
    """What the run itself found. Whether a config may go live today is in `/api/go-live`."""

    run_id: str
    timestamp: str
    config: str
    state: State
    overall_status: Literal["PASS", "WARN", "FAIL"] | None
    go_live_blocked: bool
    go_live_recommendation: Literal["PROCEED", "PROCEED_WITH_CAUTION", "BLOCK"] | None
    verdict: str
    exit_code: int | None
    awaits_decision: bool
    findings: dict[Severity, int] | None = Field(description="The unresolved ones.")
    errors: int | None
    differences: int | None = Field(description="In the tables that were compared, which may be none.")
    tables_compared: int | None
    duration_ms: int | None
    started_by: str | None


class GoLive(BaseModel):
    """Whether a config may go live, by the rule of its `go_live` asset."""

    config: str = Field(description="Its path in the project.")
    run_id: str | None = Field(description="The run that decides: the one that was last started or resumed.")
    cleared: bool
    reason: str


class LaterRun(BaseModel):
    """Another run of the config, which was started or rejected after this one began."""

    run_id: str
    timestamp: str
    state: State
    go_live_blocked: bool
    verdict: str
    rejected_by: str | None
    rejection_reason: str | None


class Standing(BaseModel):
    go_live: GoLive | None = Field(description="Null for a report that was copied from elsewhere.")
    later_runs: list[LaterRun]
    later_runs_digest: str


class RunWithoutVerdict(RunSummary, Standing):
    log: str


class Finding(BaseModel):
    severity: Severity
    table: str
    column: str | None
    rule: str
    message: str
    advice: str
    count: int | None
    samples: list[dict[str, str | int | None]]
    fingerprint: str
    accepted_by: str | None
    waived: str | None
    ddl: str | None = None


class Family(BaseModel):
    status: Literal["ERROR", "FAIL", "WARN", "PASS", "SKIPPED"]
    rules_checked: int
    rules_failed: int
    failures: list[Finding]
    errors: list[dict[str, str]]
    notes: list[dict[str, str]]


class ComparedTable(BaseModel):
    source_rows: int | None
    target_rows: int | None
    differences: int | None = Field(description="Null if its rows were not compared.")
    in_flight: int
    compared_at: str | None = None


class SignOff(BaseModel):
    decision: Literal["approved", "rejected"]
    approved_by: str
    reason: str
    timestamp: str
    config_fingerprint: str
    findings: dict[str, Severity]
    lapsed: str | None
    authenticated: bool | None
    caveats: list[str]


class RunReport(RunSummary, Standing):
    schema_version: str
    verdict_parts: dict[str, str]
    coverage: dict[str, list[str]]
    unused_waivers: list[str]
    migration_run_id: str | None
    dagster_run_id: str | None
    source: str
    target: str
    validation_mode: Literal["cutover", "live_sync"]
    config_fingerprint: str
    findings_digest: str
    execution_plan: dict[str, Any]
    tables: dict[str, ComparedTable]
    agents: dict[str, Family]
    root_cause_analysis: str
    causes: list[dict[str, Any]]
    recommended_actions: list[str]
    schema_remediation_queries: list[str]
    repair_script: str | None
    ddl_script: str | None
    llm: dict[str, Any]
    business_impact: str
    risk_assessment: str
    human_review_decision: SignOff | None
    human_review_history: list[SignOff]


class RunProgress(RunSummary):
    stage: int
    decision_lost: bool
    log: str


class ServerStatus(BaseModel):
    status: Literal["ok"]
    engine: Literal["dagster"]
    running: int
    latest_run: RunSummary | None


class RunLinks(BaseModel):
    run: str = Field(alias="runId")
    report_url: str = Field(alias="reportUrl")
    status_url: str = Field(alias="statusUrl")


class EndedRun(RunSummary, RunLinks):
    download_url: str = Field(alias="downloadUrl")


class DecisionSent(RunLinks):
    decision: Literal["approved", "rejected"]
    approved_by: str
