"""What every kind of pruning shares: its cutoff and its result."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta


def cutoff(days: int) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)


@dataclass
class Pruned:
    """What became of the records of one kind that were older than their retention."""

    removed: int = 0
    kept: dict[str, int] = field(default_factory=dict)  # By the reason, such as "have open bad rows".

    def keep(self, reason: str) -> None:
        self.kept[reason] = self.kept.get(reason, 0) + 1

    def describe_kept(self) -> str:
        return " ".join(f"Kept those that {reason}: {number:,}." for reason, number in self.kept.items())
