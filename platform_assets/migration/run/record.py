"""The record of one validation: what was asked, what was found, who decided what, and the verdict that follows."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field, field_serializer

from platform_assets.migration.diff.causes import Cause
from platform_assets.migration.findings import DATABASE, RANK, Finding, Result, Severity

FORMAT = 2
PASSED, FAILED, BLOCKED, PAUSED, COULD_NOT_RUN = range(5)  # Exit codes.
_DUPLICATE_RULES = ("key_unique", "duplicate_rows")  # Their HIGH findings block even under `live_sync`.


class Request(BaseModel):
    """The flags of a run. A resumed run has the same ones, unless its decision overrides them."""

    model_config = ConfigDict(frozen=True)

    config: str
    env: str | None = None
    target_schema: str | None = None
    tables: list[str] = []
    exclude: list[str] = []
    not_discovered: list[str] = []  # Tables that --include or --exclude left out of a discovered config.
    agents: list[str] = []
    instruction: str = ""
    force: bool = False
    ci: bool = False
    fail_on: Severity = "HIGH"
    report_dir: str | None = None
    skip_reports: bool = False
    no_checkpoint: bool = False
    recheck: str | None = None  # An earlier run's id. Only the keys that differed in it are compared.
    max_rows_per_second: int | None = None
    started_by: str | None = Field(default=None, exclude_if=lambda value: value is None)


class Plan(BaseModel):
    tables: list[str]
    families: list[str]
    left_out: list[str] = []  # What the config asks for and this run does not check.
    switched_off: list[str] = []  # Families that the config itself leaves out.
    whole_database: bool = False  # Whether the rules about the databases as a whole run too.
    filters: dict[str, str] = {}  # By table, its `where`.

    @property
    def subjects(self) -> list[str]:
        """What rules run on."""
        return [*self.tables, DATABASE] if self.whole_database else self.tables


class Gate(BaseModel):
    stage: int
    decision: Literal["proceed", "warn", "blocked", "forced"]
    reason: str


class Decision(BaseModel):
    decision: Literal["approved", "rejected"]
    approved_by: str
    reason: str
    timestamp: datetime
    config_fingerprint: str = ""
    findings: dict[str, Severity] = {}  # Those that were shown, by fingerprint.
    lapsed: str | None = None  # Why it no longer counts.
    authenticated: bool | None = None  # Whether an approver's key proved the name. Earlier releases did not record it.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def caveats(self) -> list[str]:
        """What whoever relies on this decision should know."""
        found = []
        if self.authenticated is None:
            found.append("Whether a key was used is unknown.")
        elif not self.authenticated:
            found.append("No key was used, so the name is not authenticated.")
        if not self.reason:
            found.append("No reason was given.")
        return found


class TableRecord(BaseModel):
    source_rows: int | None = None
    target_rows: int | None = None
    differences: int | None = None  # None if its rows were not reconciled.
    in_flight: int = 0  # How many of the differences lag explains.
    file: str | None = None
    causes: list[Cause] = []
    repair: str | None = None  # A file, like `file`.
    # When it was read, if that was before an interruption.
    compared_at: datetime | None = Field(default=None, exclude_if=lambda value: value is None)

    @field_serializer("compared_at")
    def _as_text(self, value: datetime | None) -> str | None:
        return value.isoformat() if value else None


class Explanation(BaseModel):
    """What a language model wrote about the run. It changes no verdict."""

    root_cause_analysis: str = Field(min_length=1, max_length=8000)
    recommended_actions: list[Annotated[str, Field(max_length=2000)]] = Field(max_length=20)
    business_impact: str = Field(max_length=4000)
    risk_assessment: str = Field(max_length=4000)


class Run(BaseModel):
    format: int = FORMAT
    run_id: str
    request: Request
    config_fingerprint: str
    migration_run_id: str | None = None
    source: str
    target: str
    mode: Literal["cutover", "live_sync"]
    plan: Plan
    started_at: datetime
    duration_ms: int = 0
    dagster_run_id: str | None = None
    state: Literal["running", "paused", "finished", "rejected"] = "running"
    tables: dict[str, TableRecord] = {}
    results: list[Result] = []
    gates: list[Gate] = []
    decisions: list[Decision] = []
    dialect: str | None = None  # The target's, if it takes SQL.
    explanation: Explanation | None = None
    llm_notes: list[str] = []

    @property
    def findings(self) -> list[Finding]:
        """The worst first."""
        return sorted((each for result in self.results for each in result.findings), key=lambda f: -RANK[f.severity])

    @property
    def errors(self) -> list[Result]:
        return [result for result in self.results if result.error]

    @property
    def unreconciled(self) -> list[str]:
        return [name for name in self.plan.tables if name not in self.tables or self.tables[name].differences is None]

    def accepted_by(self, finding: Finding) -> Decision | None:
        approvals = [each for each in self.decisions if each.decision == "approved" and not each.lapsed]
        return next((each for each in approvals if finding.fingerprint in each.findings), None)

    def unresolved(self, at_least: Severity = "LOW") -> list[Finding]:
        """The findings of that severity or worse that neither the config has waived nor an approval has accepted."""
        return [each for each in self.findings if RANK[each.severity] >= RANK[at_least] and not self.is_resolved(each)]

    def is_resolved(self, finding: Finding) -> bool:
        return bool(finding.waived or self.accepted_by(finding))

    @property
    def digest(self) -> str:
        """A hash of all that a decision on this run would cover."""
        covered = [self.config_fingerprint, *sorted(finding.fingerprint for finding in self.unresolved())]
        return hashlib.sha256(" ".join(covered).encode()).hexdigest()[:16]

    @property
    def exit_code(self) -> int:
        high = self.unresolved("HIGH")
        if self.state == "paused":
            return BLOCKED if self.request.ci or self.request.no_checkpoint else PAUSED
        if self.state == "rejected" or any(self.mode == "cutover" or each.rule in _DUPLICATE_RULES for each in high):
            return BLOCKED
        if self.errors or self.state == "running":
            return COULD_NOT_RUN
        return FAILED if self.unresolved(self.request.fail_on) else PASSED

    @property
    def status(self) -> Literal["PASS", "WARN", "FAIL"]:
        if self.state != "finished" or self.errors or self.unresolved("HIGH"):
            return "FAIL"
        return "WARN" if any(not each.waived for each in self.findings) else "PASS"

    @property
    def not_cleared(self) -> str | None:
        """Why this run does not clear go-live. None if it does."""
        high = len(self.unresolved("HIGH"))
        unresolved = f"{high:,} HIGH {'finding is' if high == 1 else 'findings are'} unresolved"
        if self.state == "running":
            return "it has not finished"
        if self.state == "rejected":
            return f"{self.decisions[-1].approved_by if self.decisions else ''} rejected it"
        if self.state == "paused":
            return f"it stopped at the gate after stage {len(self.gates)}, where {unresolved}"
        if high:
            return unresolved
        if self.errors:
            return f"{len(self.errors):,} of its checks could not run"
        if self.unresolved(self.request.fail_on):
            return f"it has findings at or above {self.request.fail_on}"
        if self.plan.left_out:
            return f"it left out {', '.join(self.plan.left_out[:10])}"
        if "reconciliation" in self.plan.switched_off:
            return "the config switches reconciliation off, so no row is proved"
        return None

    @property
    def recommendation(self) -> Literal["PROCEED", "PROCEED_WITH_CAUTION", "BLOCK"]:
        if self.not_cleared:
            return "BLOCK"
        return "PROCEED_WITH_CAUTION" if self.findings or self.plan.switched_off else "PROCEED"

    @property
    def awaits_decision(self) -> bool:
        stopped = self.state == "paused" or (self.state == "finished" and bool(self.unresolved("HIGH")))
        return stopped and not self.request.no_checkpoint
