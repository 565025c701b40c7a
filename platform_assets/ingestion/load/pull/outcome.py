"""The results of pulls. They are apart from `puller`, whose libraries are slow to import."""

from dataclasses import dataclass, field

from platform_assets.ingestion.load.load_log import Load


@dataclass(frozen=True)
class CopyCheck:
    """Whether a table equals one snapshot of its origin, as the model reads it."""

    passed: bool
    message: str
    differs: bool = False  # Whether it failed for more than bad rows can explain.


@dataclass(frozen=True)
class Pulled:
    source: str
    message: str  # What kind of pull ran, and what it read.
    load: Load | None = None  # None if nothing had changed.
    check: CopyCheck | None = None  # None after a cursor pull, which proves nothing.


@dataclass
class PullOutcome:
    pulls: list[Pulled] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # Why some sources could not be pulled.

    @property
    def loads(self) -> list[Load]:
        return [each.load for each in self.pulls if each.load]

    @property
    def violations(self) -> list[str]:
        """The rejections, and the tables that differ from the rows just loaded. Tolerated bad rows are neither."""
        found = []
        for each in self.pulls:
            if each.load and each.load.status == "rejected":
                found.append(str(each.load.message))
            elif each.check and each.check.differs:
                found.append(each.check.message)
        return found
