"""The options of a source that say how its numbers and times are written, where no value could prove it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Notation:
    currency: str | None = None
    percent: str | None = None
    language: str | None = None
    latest_year: int | None = None
    truncate_nanoseconds: bool = False

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        return cls(**{each.name: options[each.name] for each in fields(cls) if each.name in options})


PLAIN = Notation()
