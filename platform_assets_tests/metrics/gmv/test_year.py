"""A year of real-shaped feeds, replayed week by week in order of arrival."""

import csv
import gzip
import os
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path

import pytest

from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.services.metrics.serve import serve

YEAR = Path(__file__).parents[4] / "shared/data/gmv-year"
FIRST, LAST = date(2026, 1, 1), date(2026, 11, 30)
# The test server lists slowly, so a replay of single weeks there takes many minutes.
WEEKS_ON_S3 = int(os.environ.get("TEST_WEEKS_AT_ONCE", 13))

pytestmark = pytest.mark.skipif(not YEAR.exists(), reason="the year's feeds are not beside the project")


def replay(home, weeks_at_once=1):
    """Yields each publication."""
    arrived, headers = defaultdict(lambda: defaultdict(list)), {}
    for feed in FEEDS:
        headers[feed], *lines = gzip.decompress((YEAR / f"{feed}.csv.gz").read_bytes()).decode().splitlines()
        for line, row in zip(lines, csv.DictReader([headers[feed], *lines]), strict=True):
            arrived[(date.fromisoformat(row["transaction_datetime"][:10]) - FIRST).days // (7 * weeks_at_once)][
                feed
            ].append(line)
    for step in sorted(arrived):
        for feed in FEEDS:
            home.drop("\n".join([headers[feed], *arrived[step][feed], ""]), f"{feed}_{step}.csv")
        assert home.ingest().errors == []
        through = FIRST + timedelta(weeks=weeks_at_once * (step + 1), days=-1)
        yield home.build(first=FIRST, last=LAST if step == max(arrived) else min(max(through, FIRST), LAST))


def test_it_ends_at_the_expected_figures_and_each_restatement_is_explained_to_the_cent(home):
    restated = [day for published in replay(home) for day in published.days.values() if day.restated]
    assert home.gmv() == (YEAR / "expected.csv").read_text().splitlines()[1:]
    for day in restated:
        before, after = dict(day.before.rows()), dict(day.figures.rows())
        for name in {*before, *after}:
            moved = sum(each.amounts["gmv"] for each in day.movements if each.dimensions["subsidiary"] == name)
            assert before.get(name, 0) + moved == after.get(name, 0)
    reasons = {each.reason for day in restated for each in day.movements if each.file and each.line}
    assert (
        len(restated) > 100,
        {"corrected", "moved subsidiary"} <= reasons,
        reasons & {"undone", "rules changed"},
    ) == (
        True,
        True,
        set(),
    )


def test_on_s3_and_served_to_postgresql_it_gives_the_same_rows(home, running, s3_lake):
    home.variables(DATABASE_URL=running("postgresql").new_database())
    for _ in replay(home, weeks_at_once=WEEKS_ON_S3):
        with home.metric() as gmv:
            assert serve(gmv).differences == 0
    rows = [",".join(map(str, row)) for row in home.sql("select * from daily_gmv order by 1, 2")]
    assert rows == home.gmv() == (YEAR / "expected.csv").read_text().splitlines()[1:]
