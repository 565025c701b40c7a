"""A rule: a plain function from the facts about a table to findings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from platform_assets.migration.findings import Finding, Scope

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison
    from platform_assets.migration.snapshot.reading.databases import OpenDatabases

# Text among the findings is a note, which fails nothing.
CheckOutput = Iterable[Finding | Scope | str]
Check = Callable[["Comparison"], CheckOutput]


@dataclass(frozen=True)
class Rule:
    family: str
    name: str
    description: str
    check: Check
    # What it needs of the target. If that is not there it is skipped, and another rule has reported why.
    needs: Literal["nothing", "columns", "rows"] = "rows"


def rule(family: str, needs: Literal["nothing", "columns", "rows"] = "rows") -> Callable[[Check], Rule]:
    """The function's name and docstring are the rule's name and description."""
    return lambda check: Rule(family, check.__name__, check.__doc__ or "", check, needs)


@dataclass(frozen=True)
class DatabaseRule:
    """A rule about the two databases as a whole. It runs once, and not in a run that is narrowed to some tables."""

    family: str
    name: str
    description: str
    check: Callable[["OpenDatabases"], CheckOutput]
    always: bool = False  # Whether it runs even if its family does not.


def database_rule(
    family: str, name: str | None = None, always: bool = False
) -> Callable[[Callable[["OpenDatabases"], CheckOutput]], DatabaseRule]:
    return lambda check: DatabaseRule(family, name or check.__name__, check.__doc__ or "", check, always)


def percent(part: int | Decimal, whole: int | Decimal) -> Decimal:
    return Decimal(part) * 100 / whole if whole else Decimal(100 if part else 0)


def format_percent(percentage: Decimal) -> str:
    return f"{percentage:.3g}%" if 0 < abs(percentage) < 1 else f"{percentage:,.1f}%".replace(".0%", "%")
