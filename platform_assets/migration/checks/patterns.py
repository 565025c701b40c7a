"""Stage 3: text that the migration has altered. Only what is new in the target counts, so the source's old flaws raise nothing."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from platform_assets.core.wording import counted
from platform_assets.migration.checks.rule import CheckOutput, rule
from platform_assets.migration.findings import SAMPLES, Finding, Sample

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison
    from platform_assets.migration.snapshot.pairing import Pair

FAMILY = "pattern_analysis"
# The share of the source's values that must have a format for it to be the column's.
MIN_FORMAT_SHARE = 0.9
NEIGHBOURS = 2
MAX_LENGTH = 500  # Longer text is prose, in which neither a format nor a typo means much.

_FORMATS = {
    "an email address": r"[^@\s]+@[^@\s]+\.[^@\s.]+",
    "a URL": r"https?://[^\s/]+\S*",
    "a UUID": r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "a phone number": r"\+[0-9][0-9 ()./-]{5,}[0-9]|\(?[0-9]{2,4}[ )][0-9 ()./-]{4,}[0-9]",
}
_SHAPE = "regexp_replace(regexp_replace(regexp_replace({}, '[A-Z]', 'A', 'g'), '[a-z]', 'a', 'g'), '[0-9]', '9', 'g')"


def _texts(table: "Comparison") -> Iterator["Pair"]:
    """Each text column that holds something new, which the view `new_values` then lists."""
    for pair in table.unequal:
        if pair.form in ("text", "trimmed"):
            source = table.whole("source", pair)
            table.query(
                f"""create table if not exists new_{pair.slot} as
                select distinct {pair.slot} as v from target_suspects where length(v) <= {MAX_LENGTH}
                and v not in (select {pair.slot} from {source} semi join target_suspects using ({pair.slot}))"""
            )
            table.query(f"create or replace view new_values as from new_{pair.slot}")
            if table.value("select count(*) from new_values"):
                yield pair


@rule(FAMILY)
def format_consistency(table: "Comparison") -> CheckOutput:
    """Where the source's values share a format (email, URL, UUID, phone or a fixed code), the target's new ones have it too."""
    for pair in _texts(table):
        values = f"select {pair.slot} as v from {table.whole('source', pair)} where v is not null"
        table.query(f"create or replace table sampled as {values} order by hash(v) limit 2000")
        tests = {name: f"regexp_full_match(v, '{pattern}')" for name, pattern in _FORMATS.items()}
        shape = table.value(f"select mode({_SHAPE.format('v')} order by v) from sampled")
        if shape and "9" in shape and len(shape) <= 40:
            tests[f"a code like {shape}"] = f"{_SHAPE.format('v')} = '{shape.replace(chr(39), chr(39) * 2)}'"
        shares = table.query(f"select {', '.join(f'avg(({test})::int)' for test in tests.values())} from sampled")[0]
        name = next((name for name, share in zip(tests, shares, strict=True) if (share or 0) >= MIN_FORMAT_SHARE), None)
        if not name:
            continue
        count = table.value(f"select count(*) from new_values where not {tests[name]}")
        if count:
            yield Finding(
                severity="MEDIUM",
                column=pair.name,
                count=count,
                samples=table.samples(f"select v as target_value from new_values where not {tests[name]} order by v"),
                message=f"In the source it is {name}. The target has {counted(count, 'new value')} of another form.",
                advice="Look for values that were cut, padded or reformatted on the way.",
            )


@rule(FAMILY)
def near_duplicates(table: "Comparison") -> CheckOutput:
    """No new value of the target is nearly the same as another there, by fuzzy_duplicate_threshold."""
    from rapidfuzz.distance import Indel

    limit, keys = table.limits.chunk_size, table.pairing.key
    for pair in _texts(table):
        if table.distinct(pair)[0] * 2 < table.snapshot.rows["source"] or [pair] == keys:
            continue  # Categories repeat, and keys are alike, by design.
        # To avoid comparing all pairs, a value meets only its neighbours in sorted order, read forward and then backward.
        near = ", ".join(f"{step}(v, {n}) over sorted" for step in ("lag", "lead") for n in range(1, NEIGHBOURS + 1))
        similar: dict[str, Sample] = {}
        target = table.whole("target", pair)
        for order in ("lower(v)", "reverse(lower(v))"):
            for value, others in table.query(
                f"""select v, others from (
                    select v, [{near}] as others from (select distinct {pair.slot} as v from {target} where length(v) <= {MAX_LENGTH})
                    window sorted as (order by {order}, v)
                ) where v in (from new_values order by hash(v) limit {limit})"""
            ):
                for other in filter(None, others):
                    similarity = Indel.normalized_similarity(value.casefold(), other.casefold())
                    if similarity >= table.limits.fuzzy_duplicate_threshold:
                        similar.setdefault(value, {"target_value": value, "is_like": other})
        new = table.value("select count(*) from new_values")
        if new > limit:
            yield f"{pair.name}: {limit:,} of its {new:,} new values were looked at, which is chunk_size."
        if similar:
            yield Finding(
                severity="LOW",
                column=pair.name,
                count=len(similar),
                samples=[similar[value] for value in sorted(similar)[:SAMPLES]],
                message=f"The target has {counted(len(similar), 'new value')} nearly the same as another there.",
                advice="Check whether one record was written twice, with a small change.",
            )


@rule(FAMILY)
def edit_distance(table: "Comparison") -> CheckOutput:
    """No text is just a few edits from the source's, within levenshtein_max_distance, as after trimming or re-encoding."""
    from rapidfuzz.distance import Levenshtein

    limit = table.limits.levenshtein_max_distance
    for pair in table.pairing.pairs:
        if pair.form not in ("text", "trimmed") or ("changed", pair.name) not in table.counts:
            continue
        cells = table.database.execute(
            'select key, source_value, target_value from differences where "column" = ? '
            "and abs(length(source_value) - length(target_value)) <= ?",
            [pair.name, limit],
        )
        count, first = 0, list[tuple[str, str, str]]()
        while page := cells.fetchmany(20_000):
            # In text as short as the limit, anything is that near.
            near = [
                c
                for c in page
                if Levenshtein.distance(c[1], c[2], score_cutoff=limit) <= min(limit, max(len(c[1]), len(c[2])) - 1)
            ]
            count, first = count + len(near), sorted(first + near)[:SAMPLES]
        if count:
            yield Finding(
                severity="MEDIUM",
                column=pair.name,
                count=count,
                samples=[table.sample(key=key, source_value=was, target_value=now) for key, was, now in first],
                message=f"It is {counted(limit, 'edit')} or fewer from the source's text, and not the same, in {counted(count, 'row')}.",
                advice="That points to trimming, letter case or an encoding. Check the load's settings for text.",
            )
