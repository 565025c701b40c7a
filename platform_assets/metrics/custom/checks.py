"""The checks on a custom metric's silver. They run when it is built, and its manifest keeps their results."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.queries import identifier, literal
from platform_assets.metrics.caches import sha256_of
from platform_assets.metrics.checks import SAMPLE_ROWS, Check, CheckResult, run_check
from platform_assets.metrics.custom.rules import DAY, EntryRules
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import SourceLoad

UNIQUE_KEYS = Check(
    "unique_keys",
    True,
    "No two entries have the same key.",
    "A join may match several rows. Correct the data or the query, or add a column to the key.",
)
REQUIRED_VALUES = Check(
    "required_values",
    True,
    "Each entry has a date and every measure.",
    "Load what is missing, such as an exchange rate, or have the query leave these out or give them a value.",
)
TIES_TO_BRONZE = Check(
    "ties_to_bronze",
    True,
    "Each bronze file has the rows that the load log says, and is as it was when a build first read it.",
    "Restore the file. If you have put it back from the archive, delete this metric's silver folder.",
)
COMPLETE_INPUTS = Check(
    "complete_inputs",
    True,
    "No input lacks a row for want of an earlier event, or fails a blocking check of its own.",
    "Load the earlier events, or see to that check.",
)
TOTALS_FIT = Check("day_totals_fit", True, "Each sum of whole numbers fits 64 bits.", "Cast that measure to a decimal.")
SINCE_START_DATE = Check(
    "dated_since_start_date",
    False,
    "No entry is dated before the first partition.",
    "These entries are in no partition. Set start_date earlier in the metric's file.",
)
NOT_FAR_AHEAD = Check(
    "dates_not_far_ahead",
    False,
    "No entry is dated more than 31 days ahead.",
    "These count once their day is over. If a year is mistyped, send a correction.",
)
TIMES_NOT_DATES = Check(
    "times_not_dates",
    False,
    "Few times are exactly midnight in UTC, as a date is once it has become a time.",
    "The time zone moves these to the day before. If they are dates, give them as dates or add 12 hours. "
    "A union of dates with times, and date_trunc, both give such times.",
)
TIES_TO_SILVER = Check(
    "ties_to_silver",
    True,
    "Every published day's file equals the sum of its entries in silver, exactly.",
    "Silver's file or a day's file was changed. Rebuild the metric.",
)
OF_INPUTS = (TIES_TO_BRONZE, COMPLETE_INPUTS)


def on_silver(rules: EntryRules) -> tuple[Check, ...]:
    always = (REQUIRED_VALUES, TIES_TO_BRONZE, COMPLETE_INPUTS, TOTALS_FIT, SINCE_START_DATE, NOT_FAR_AHEAD)
    checks = [UNIQUE_KEYS, *always] if rules.key else [*always]
    if rules.converts_times:
        checks.append(TIMES_NOT_DATES)
    return tuple(checks)


def fits(rules: EntryRules) -> str:
    """A test on a row of `EntryRules.sums`."""
    whole = [identifier(each.name) for each in rules.layout.measures if each.scale is None]
    return " and ".join(f"try_cast({name} as bigint) is not null" for name in whole) or "true"


def of_entries(lake: Lake, rules: EntryRules, start_date: date) -> Iterator[CheckResult]:
    """The views `entries` and `figures` are silver and its sums."""
    if rules.key:
        yield _unique_keys(lake, rules)
    yield _required_values(lake, rules)
    yield run_check(lake.rows, TOTALS_FIT, f"select * exclude (_entries) from figures where not ({fits(rules)})")
    per_day = "select date::varchar as date, sum(_entries)::bigint as entries from figures where {} group by all"
    yield run_check(lake.rows, SINCE_START_DATE, per_day.format(f"figures.date < {literal(start_date)}"))
    yield run_check(lake.rows, NOT_FAR_AHEAD, per_day.format("figures.date > current_date + 31"))
    if rules.converts_times:
        yield _times_not_dates(lake, rules)


def _times_not_dates(lake: Lake, rules: EntryRules) -> CheckResult:
    """One time in 86,400 is midnight by chance, so a few in many are no sign of anything."""
    time = identifier(rules.date)
    shifted = (
        f"select {time}::varchar as {time}, {DAY}::varchar as counted_on from entries "
        f"where epoch_us(entries.{time}) % 86400000000 = 0 and {DAY} < entries.{time}::date"
    )
    result = run_check(lake.rows, TIMES_NOT_DATES, shifted)
    entries = lake.rows("select count(*) as entries from entries")[0]["entries"]
    return result if result.count * 500 > entries else CheckResult(TIMES_NOT_DATES)


def _as_text(names: tuple[str, ...]) -> str:
    return ", ".join(f"{name}::varchar as {name}" for name in map(identifier, names))


def _unique_keys(lake: Lake, rules: EntryRules) -> CheckResult:
    """Sorted hashes take 8 bytes an entry, however long the keys are. Only entries that share one are then compared."""
    import numpy as np

    hashed = f"hash({', '.join(map(identifier, rules.key))})"
    hashes = np.asarray(lake.sql.sql(f"select {hashed} as hashed from entries").fetchnumpy()["hashed"])
    hashes.sort()
    shared = hashes[1:][hashes[1:] == hashes[:-1]]
    if not len(shared):
        return CheckResult(UNIQUE_KEYS)
    lake.sql.register("shared_hashes", pa.table({"shared": shared}))
    repeats = (
        f"select {_as_text(rules.key)}, count(*) as entries from entries where {hashed} in (from shared_hashes) "
        f"group by {', '.join(f'entries.{identifier(name)}' for name in rules.key)} having count(*) > 1"
    )
    return run_check(lake.rows, UNIQUE_KEYS, repeats)


def _required_values(lake: Lake, rules: EntryRules) -> CheckResult:
    shown = tuple(dict.fromkeys([*(rules.key or rules.columns), rules.date, *rules.measures]))
    missing = " or ".join(f"entries.{identifier(name)} is null" for name in (DAY, *rules.measures))
    return run_check(lake.rows, REQUIRED_VALUES, f"select {_as_text(shown)} from entries where {missing}")


def of_bronze(lake: Lake, loads: Sequence[SourceLoad], known: Mapping[str, str]) -> tuple[CheckResult, dict[str, str]]:
    """`known` has the hash that each file had when a build first read it. It is returned with those of the new files."""
    lake.files.ensure_local(load.bronze_path for load in loads)
    gaps, hashes = [], {}
    for load in loads:
        path, name = lake.data / load.bronze_path, f"{load.bronze_path} of {load.rows} rows"
        try:
            rows, sha256 = pq.read_metadata(path).num_rows, sha256_of(path)
        except (OSError, pa.ArrowException):
            rows, sha256 = None, None
        if rows != load.rows:
            gaps.append({"file": load.bronze_path, "problem": f"it has {rows} rows, and its load had {load.rows}"})
        elif known.get(name, sha256) != sha256:
            gaps.append({"file": load.bronze_path, "problem": "it has changed since an earlier build read it"})
        if name in known or (sha256 and rows == load.rows):
            hashes[name] = known.get(name) or str(sha256)
    return CheckResult(TIES_TO_BRONZE, len(gaps), tuple(gaps[:SAMPLE_ROWS])), hashes
