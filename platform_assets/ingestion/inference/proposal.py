"""What a sample suggests for its source."""

from dataclasses import dataclass, field
from typing import Any

from platform_assets.ingestion.inference.types import Guess
from platform_assets.ingestion.sources.source import Source

_KEY_TYPES = ("str", "int", "EmailStr", "dt.date", "dt.datetime", "AwareDatetime")


@dataclass(frozen=True)
class InferredColumn:
    name: str
    header: str
    guess: Guess
    optional: bool

    @property
    def could_be_key(self) -> bool:
        return not self.optional and self.guess.annotation in _KEY_TYPES


@dataclass(frozen=True)
class ProposedMode:
    grain: list[str]  # Empty for append.
    comment: str  # On the grain, or on having none.
    changes: str | None = None  # The code of that option's value.
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sample:
    kind: type[Source]
    options: dict[str, Any]
    columns: list[InferredColumn]
    mode: ProposedMode
