"""The checks on silver and gold. Each is a query in `sql/checks/` that returns the rows at fault."""

from dataclasses import dataclass

from platform_assets.core.queries import query
from platform_assets.core.wording import counted
from platform_assets.gmv.engines.engine import Engine

SAMPLE_ROWS = 20

_REBUILD = "Delete data/silver and build again."


@dataclass(frozen=True)
class Check:
    name: str
    blocking: bool
    description: str
    advice: str
    folder: str = "checks"


@dataclass(frozen=True)
class Finding:
    check: Check
    count: int
    sample: list[dict[str, object]]

    @property
    def passed(self) -> bool:
        return not self.count

    def __str__(self) -> str:
        first = ", ".join(f"{name} {'NULL' if value is None else value}" for name, value in self.sample[0].items())
        return f"{self.check.name} found {counted(self.count, 'row')}, such as: {first}. {self.check.advice}"


ON_SILVER = (
    Check("unique_purchases", True, "Each purchase has one row.", _REBUILD),
    Check("required_values", True, "No required value is NULL.", _REBUILD),
    Check("values_in_domain", True, "Statuses are known, totals not negative, quantities positive.", _REBUILD),
    Check(
        "ties_to_bronze",
        True,
        "Silver accounts for every purchase event in the load log.",
        f"{_REBUILD} If it fails again, a bronze file was changed: restore it.",
    ),
    Check("day_totals_fit", True, "Each day's GMV fits DECIMAL(18,2).", "Send events that correct those amounts."),
    Check(
        "total_matches_item",
        False,
        "A purchase's total equals its item's quantity times value.",
        "The total counts as it is; send a correction if it is wrong.",
    ),
    Check(
        "paid_have_release_date",
        False,
        "Each paid purchase has a release date.",
        "These count on no day until an event gives their release_date.",
    ),
    Check(
        "released_since_start_date",
        False,
        "No sale was released before the first partition.",
        "These sales are in no partition. Set gmv.start_date earlier in platform.yaml.",
    ),
    Check(
        "dates_not_far_ahead",
        False,
        "No release or arrival is more than 31 days in the future.",
        "If a year is mistyped, undo that load and send the file again.",
    ),
    Check(
        "listed_subsidiaries",
        False,
        "Each subsidiary is in gmv.subsidiaries.",
        "They still count. List them in gmv.subsidiaries, or send corrections.",
    ),
)
TIES_TO_SILVER = Check(
    "ties_to_silver",
    True,
    "Every published day's file equals silver, to the cent.",
    "The rules in sql/gold and sql/checks disagree.",
)
# Late events are ordinary, so this is reported with silver and is no check in the UI.
OVERRULED = Check("overruled_events", False, "Purchases whose last event to arrive did not win.", "", folder="silver")


def run(engine: Engine, check: Check) -> Finding:
    rows = query(f"{check.folder}/{check.name}")
    count = engine.rows(f"select count(*) as found from ({rows})")[0]["found"]
    return Finding(
        check, count, engine.rows(f"select * from ({rows}) order by all limit {SAMPLE_ROWS}") if count else []
    )
