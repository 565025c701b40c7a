"""Proves each week of silver once, and keeps the result by the hashes of its files, the queries and the settings."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from platform_assets.core.queries import query, read_parquet
from platform_assets.metrics import caches
from platform_assets.metrics.checks import SAMPLE_ROWS
from platform_assets.metrics.gmv import checks, rules
from platform_assets.metrics.gmv.engines.engine import WEEK
from platform_assets.metrics.gmv.manifest import Manifest, folder, week_of
from platform_assets.metrics.lake import Lake

FORMAT = 1
_NAME = "week_proofs"

# The queries in `sql/` give the same week by week as over all of silver. An edit could change that, so with any other
# hash than this one, all of silver is proved each time.
WEEKLY_QUERIES = "e37610849199473d"
BLOCKING = ("unique_purchases", "required_values", "values_in_domain", "ties_to_purchases")
# Each of these returns at most one row for a purchase, with its id first.
WARNINGS = ("total_matches_item", "paid_have_release_date", "dates_not_far_ahead", checks.OVERRULED.name)


class WeekProof(BaseModel):
    """The week passes the blocking checks on rows, and shares no purchase with the weeks that are stored beside it."""

    hashes: dict[str, str]  # By file name.
    seal: str  # While its files have these sizes and times, they are not hashed again.
    ids: list[int] = []  # The least and the greatest.
    figures: list[tuple[date, str, Decimal, int]] = []  # Its rows of gold/daily_gmv.sql.
    # By release date, subsidiary and status: the amount, the events and the purchases. The ties sum these.
    totals: list[tuple[date | None, str, str, Decimal, int, int]] = []
    warnings: dict[str, tuple[int, list[int]]] = {}  # By check: its violations, and the first ids among them.


Proofs = dict[date, WeekProof]  # By Monday.
_STORED = TypeAdapter(Proofs)


def monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def paths_of(lake: Lake, proofs: Iterable[WeekProof]) -> list[Path]:
    files = folder(lake) / "purchase_clean"
    return [files / name for proof in proofs for name in proof.hashes]


def hash_of_queries() -> str:
    every_check = (*checks.ON_SILVER, checks.TIES_TO_SILVER, checks.OVERRULED)
    texts = [*map(query, (rules.SILVER, rules.COUNTED, rules.FIGURES)), checks.sql_of("ties_to_purchases")]
    texts += (checks.sql_of(check.name) for check in every_check)
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:16]


def prove(lake: Lake, manifest: Manifest) -> Proofs | None:
    """None if silver must be checked as a whole, which is also how a blocking violation gets its report."""
    if not manifest.files or hash_of_queries() != WEEKLY_QUERIES:
        return None
    key = (FORMAT, WEEKLY_QUERIES, rules.as_row(lake.project.settings.gmv, {}))
    stored = _STORED.validate_json(caches.read(lake, _NAME, key) or "{}")
    files: dict[date, list[Path]] = defaultdict(list)
    try:
        for path in manifest.paths(folder(lake)):
            files[date.fromisoformat(week_of(path.name))].append(path)
        proofs = {week: _recall(stored.get(week), paths) for week, paths in files.items()}
    except (OSError, ValueError):
        return None
    new = {week: proof for week, proof in proofs.items() if not proof.totals}
    if new and not _prove(lake, new, [proof for proof in proofs.values() if proof.totals]):
        return None
    if proofs != stored:
        caches.write(lake, _NAME, key, _STORED.dump_json(proofs))
    return proofs


def _recall(stored: WeekProof | None, paths: list[Path]) -> WeekProof:
    """The stored proof if it is of these files, or else one with nothing in it yet."""
    # The seal is taken before the files are read, so that it cannot vouch for a later change.
    seal = repr([(path.name, (each := path.stat()).st_size, each.st_mtime_ns, each.st_ctime_ns) for path in paths])
    if stored and stored.seal == seal:
        return stored
    hashes = {path.name: caches.sha256_of(path) for path in paths}
    if stored and stored.hashes == hashes:
        return stored.model_copy(update={"seal": seal})
    return WeekProof(hashes=hashes, seal=seal)


def _prove(lake: Lake, new: Mapping[date, WeekProof], proved: list[WeekProof]) -> bool:
    """Fills in the new proofs, and returns whether they hold."""
    sql, files = lake.sql, read_parquet(paths_of(lake, new.values()))
    rules.register(lake)
    lake.view("purchase_clean", f"from {files}")
    lake.view("counted_purchases", query(rules.COUNTED))
    sql.execute(f"create or replace table new_figures as {query(rules.FIGURES)}")
    lake.view("figures", "from new_figures")
    if any(sql.execute(f"from ({checks.sql_of(name)}) limit 1").fetchall() for name in BLOCKING):
        return False
    if not _add_totals(lake, new, files) or _shares_a_purchase(lake, new.values(), proved):
        return False
    for row in sql.execute("select date, subsidiary, gmv, purchases from figures").fetchall():
        new[monday_of(row[0])].figures.append(row)
    violations = " union all ".join(
        f"select '{name}' as warning, purchase_id from ({checks.sql_of(name)})" for name in WARNINGS
    )
    sql.execute(f"create or replace table violations as {violations}")
    found = sql.execute(
        f"select {WEEK}, warning, count(*), min(purchase_id, {SAMPLE_ROWS}) "
        "from purchase_clean join violations using (purchase_id) group by all"
    )
    for week, name, count, first_ids in found.fetchall():
        new[week].warnings[name] = count, first_ids
    return True


def _add_totals(lake: Lake, new: Mapping[date, WeekProof], files: str) -> bool:
    """Returns whether each row is in a file of its own week."""
    mondays = [week for week, proof in new.items() for _ in proof.hashes]
    found = lake.sql.execute(
        f"""select file_index, min(least_day), max(greatest_day), min(low), max(high),
            list((release_date, subsidiary, purchase_status, amount, events, purchases))
        from (
            select file_index, release_date, subsidiary, purchase_status,
                sum(purchase_total_value) as amount, sum(events) as events, count(*) as purchases,
                coalesce(release_date, min(order_date)) as least_day, coalesce(release_date, max(order_date)) as greatest_day,
                min(purchase_id) as low, max(purchase_id) as high
            from {files} group by 1, 2, 3, 4
        ) group by file_index"""
    )
    for number, first, last, low, high, totals in found.fetchall():
        week, proof = mondays[number], new[mondays[number]]
        if monday_of(first) != week or monday_of(last) != week or any(None in row[1:] for row in totals):
            return False
        proof.ids = [min([low, *proof.ids]), max([high, *proof.ids])]
        proof.totals += totals
    return all(proof.totals for proof in new.values())


def _shares_a_purchase(lake: Lake, new: Iterable[WeekProof], proved: list[WeekProof]) -> bool:
    ranges = [proof.ids for proof in new]
    near = [each for each in proved if any(low <= each.ids[1] and each.ids[0] <= high for low, high in ranges)]
    if not near:
        return False
    shared = f"select 1 from {read_parquet(paths_of(lake, near))} semi join purchase_clean using (purchase_id) limit 1"
    return bool(lake.sql.execute(shared).fetchall())
