"""A check on silver or gold is a query that returns the rows that violate it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from platform_assets.core.wording import counted

SAMPLE_ROWS = 20
_ROWS_IN_A_MESSAGE = 3


@dataclass(frozen=True)
class Check:
    name: str
    blocking: bool  # Whether a violation holds gold.
    description: str
    advice: str


@dataclass(frozen=True)
class CheckResult:
    check: Check
    count: int = 0
    sample: tuple[dict[str, Any], ...] = ()

    @property
    def passed(self) -> bool:
        return not self.count

    def __str__(self) -> str:
        shown = self.sample[: _ROWS_IN_A_MESSAGE if self.check.blocking else 1]
        rows = "; ".join(
            ", ".join(f"{name} {'NULL' if value is None else value}" for name, value in row.items()) for row in shown
        )
        return f"{self.check.name} found {counted(self.count, 'row')}, such as: {rows}. {self.check.advice}"


def run_check(fetch: Callable[[str], list[dict[str, Any]]], check: Check, violations: str) -> CheckResult:
    count = fetch(f"select count(*) as found from ({violations})")[0]["found"]
    if not count:
        return CheckResult(check)
    return CheckResult(check, count, sample_of(fetch, violations))


def sample_of(fetch: Callable[[str], list[dict[str, Any]]], violations: str) -> tuple[dict[str, Any], ...]:
    return tuple(fetch(f"select * from ({violations}) order by all limit {SAMPLE_ROWS}"))
