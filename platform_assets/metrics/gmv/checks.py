"""The checks on GMV's silver and gold. Each is a query in `sql/checks/` that returns the rows that violate it."""

from platform_assets.core.queries import query
from platform_assets.metrics.checks import Check, CheckResult, run_check
from platform_assets.metrics.gmv.engines.engine import Engine

_REBUILD = "Delete data/silver and build again."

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
TIES_TO_PURCHASES = Check(
    TIES_TO_SILVER.name,
    True,
    "The purchases that explain a figure sum to it.",
    "sql/gold/daily_gmv.sql and sql/gold/counted_purchases.sql disagree.",
)
# Late events are ordinary, so this is reported with silver and is no check in the UI.
OVERRULED = Check("overruled_events", False, "Purchases whose last event to arrive did not win.", "")


def sql_of(name: str) -> str:
    return query(f"{'silver' if name == OVERRULED.name else 'checks'}/{name}")


def run(engine: Engine, check: Check, query_name: str | None = None) -> CheckResult:
    return run_check(engine.rows, check, sql_of(query_name or check.name))
