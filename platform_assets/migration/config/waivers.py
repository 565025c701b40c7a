"""A config's `accepted`: findings about structure or coverage that it waives, each with a reason."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

from pydantic import field_validator

from platform_assets.migration.config.parts import Name, Part

ANY_TABLE = "*"
# Differences in rows cannot be waived.
Waivable = Literal[
    "sequences",
    "unique_constraints",
    "foreign_keys",
    "not_null",
    "check_constraints",
    "defaults",
    "indexes",
    "column_capacity",
    "collations",
    "views",
    "triggers",
    "routines",
    "tables_covered",
]


class Waiver(Part):
    table: Name = ANY_TABLE  # For a check of the whole database, the name of the view, routine, sequence or table.
    check: Waivable
    reason: Name

    @field_validator("check", mode="before")
    @classmethod
    def _is_waivable(cls, given: Any) -> Any:
        if given not in get_args(Waivable):
            raise ValueError(
                "this check cannot be waived. Differences in rows never can: repair them, or approve them in a "
                f"sign-off. `accepted` takes {', '.join(get_args(Waivable))}"
            )
        return given

    @field_validator("reason")
    @classmethod
    def _is_not_blank(cls, given: str) -> str:
        if not given.strip():
            raise ValueError("say why the finding is accepted")
        return given.strip()

    @property
    def is_for_any_table(self) -> bool:
        return self.table == ANY_TABLE

    def matches(self, names: Iterable[str]) -> bool:
        return self.is_for_any_table or self.table.casefold() in map(str.casefold, names)

    def __str__(self) -> str:
        return self.check if self.is_for_any_table else f"{self.check} on {self.table}"
