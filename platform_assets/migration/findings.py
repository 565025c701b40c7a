"""What a check says about a table."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict

Severity = Literal["HIGH", "MEDIUM", "LOW"]
RANK: dict[Severity, int] = {"HIGH": 3, "MEDIUM": 2, "LOW": 1}
SAMPLES = 10

Sample = dict[str, str | int | None]


class Finding(BaseModel):
    """The same data gives the same finding, so it holds no time of day."""

    model_config = ConfigDict(frozen=True)

    severity: Severity
    message: str
    advice: str
    column: str | None = None
    count: int | None = None
    samples: list[Sample] = []
    digest: str = ""  # Of all the rows at fault, where the samples are only some.
    # Filled in from the check that made it.
    table: str = ""
    rule: str = ""

    @property
    def fingerprint(self) -> str:
        facts = self.model_dump_json(include={"table", "rule", "severity", "column", "count", "message", "digest"})
        return hashlib.sha256(facts.encode()).hexdigest()

    def __str__(self) -> str:
        return f"{self.table}{f'.{self.column}' * bool(self.column)}: {self.message}"


class Result(BaseModel):
    """One rule on one table."""

    model_config = ConfigDict(frozen=True)

    family: str
    rule: str
    table: str
    findings: list[Finding] = []
    notes: list[str] = []  # What a reader should know even so: a tolerance that was used, or why it does not apply.
    error: str | None = None  # Why it could not run. That is never a pass.

    @property
    def passed(self) -> bool:
        return not self.findings and not self.error
