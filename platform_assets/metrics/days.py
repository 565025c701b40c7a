"""Which days a metric has partitions for, and when each is over."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from platform_assets.core.errors import ConfigError
from platform_assets.metrics.naming import Naming


def yesterday(timezone: str = "UTC") -> date:
    return datetime.now(ZoneInfo(timezone)).date() - timedelta(days=1)


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(days=step) for step in range((last - first).days + 1)]


@dataclass(frozen=True)
class Calendar:
    naming: Naming
    start_date: date
    timezone: str

    def yesterday(self) -> date:
        return yesterday(self.timezone)

    def last_day_due(self, now: datetime, delay: timedelta) -> date:
        """The latest day that ended at least `delay` before `now`, by the clocks of the zone. A naive time is UTC."""
        local = now.replace(tzinfo=now.tzinfo or UTC).astimezone(ZoneInfo(self.timezone))
        return (local.replace(tzinfo=None) - delay).date() - timedelta(days=1)

    def require_partition(self, day: date) -> None:
        if day > self.yesterday():
            raise ConfigError(
                f"{day} is not over yet in {self.timezone}, so it has no {self.naming.title}. "
                f"The latest day is {self.yesterday()}."
            )
        if day < self.start_date:
            raise ConfigError(
                f"{day} is before the first partition, {self.start_date}. Set {self.naming.setting('start_date')}."
            )
