"""What checks produce: a finding, and the result of one rule on one table."""

import hashlib
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from platform_assets.storage.full_disk import is_full

Severity = Literal["HIGH", "MEDIUM", "LOW"]
RANK: dict[Severity, int] = {"HIGH": 3, "MEDIUM": 2, "LOW": 1}
SAMPLES = 10
# The `table` of a result or a finding that is about the databases as a whole.
DATABASE = "(database)"

Sample = dict[str, str | int | None]
# Errors that come from the surroundings, and say nothing about the data. Any other error has no kind.
ErrorKind = Literal["unreadable_table", "disk_full"]


def _is_absent(value: object) -> bool:
    return not value


class NotCompared(str):
    """A check yields one for what it saw and could not compare, as a noun phrase: "the body of the trigger audit"."""


class Finding(BaseModel):
    """The same data must give the same finding, so it holds no time of day.

    An approval names findings by their fingerprints, which include `message`. Rewording one makes approvals lapse.
    """

    model_config = ConfigDict(frozen=True)

    severity: Severity
    message: str
    advice: str
    column: str | None = None
    count: int | None = None
    samples: list[Sample] = []
    digest: str = ""  # A hash of all the rows that it is about, since the samples are only some.
    ddl: str | None = Field(default=None, exclude_if=_is_absent)  # What would add the structure that is missing.
    waived: str | None = Field(default=None, exclude_if=_is_absent)  # The reason in the config's `accepted`.
    # Filled in from the check that made it.
    table: str = ""
    rule: str = ""

    @property
    def fingerprint(self) -> str:
        facts = self.model_dump_json(include={"table", "rule", "severity", "column", "count", "message", "digest"})
        return hashlib.sha256(facts.encode()).hexdigest()

    @property
    def place(self) -> str:
        return f"{self.table}.{self.column}" if self.column else self.table

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class Scope(BaseModel):
    """Facts about a run's extent that only its config or its source knows. The verdict is worded from them."""

    model_config = ConfigDict(frozen=True)

    sources: dict[str, list[str]] = Field(default={}, exclude_if=_is_absent)  # By label, its tables in the source.
    left_out: list[str] = Field(default=[], exclude_if=_is_absent)  # The source's other tables.
    skipped_columns: list[str] = Field(default=[], exclude_if=_is_absent)


class Result(BaseModel):
    """One rule on one table."""

    model_config = ConfigDict(frozen=True)

    family: str
    rule: str
    table: str
    findings: list[Finding] = []
    notes: list[str] = []  # What a reader should know even so: a tolerance that was used, or why it does not apply.
    not_compared: list[str] = Field(default=[], exclude_if=_is_absent)
    scope: Scope | None = Field(default=None, exclude_if=_is_absent)
    # Each of the config's waivers of this rule, and whether it matched a finding here.
    waivers: dict[str, bool] = Field(default={}, exclude_if=_is_absent)
    error: str | None = None  # Why it could not run. That is never a pass.
    error_kind: ErrorKind | None = Field(default=None, exclude_if=_is_absent)

    @model_validator(mode="before")
    @classmethod
    def _add_kind_to_older_record(cls, stored: Any) -> Any:
        """Earlier releases stored only an error's message, so that is where its kind has to be read from."""
        if not isinstance(stored, dict) or not stored.get("error") or "error_kind" in stored:
            return stored
        if str(stored["error"]).startswith(f"{stored.get('table')} could not be read"):
            return stored | {"error_kind": "unreadable_table"}
        return stored | {"error_kind": "disk_full" if is_full(stored["error"]) else None}

    @property
    def passed(self) -> bool:
        return not self.error and all(each.waived for each in self.findings)
