"""After an edit to `sql/`, each version is still replayed with the queries that made it."""

import json
import sys
from datetime import date

import pyarrow.parquet as pq
import pytest

from platform_assets.core import queries
from platform_assets.metrics.gold.rebuild import rebuild
from platform_assets.metrics.history.explain import explain
from platform_assets.storage.parquet import write_versioned
from platform_assets_tests.commands import command
from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.metrics.custom.shop import worded

TENTH = date(2026, 1, 10)
ALL_THREE = ("gold/daily_gmv", "gold/counted_purchases", "checks/ties_to_silver")


def edit(
    monkeypatch, names, old="from purchase_clean", new="from (select * from purchase_clean where item_quantity = 1)"
):
    def edited(name):
        return queries.query(name).replace(old, new) if name in names else queries.query(name)

    for name, module in list(sys.modules.items()):
        if name.startswith("platform_assets.metrics") and hasattr(module, "query"):
            monkeypatch.setattr(module, "query", edited)


def as_first_format(home):
    """As a release that stored no queries would have written it."""
    for path in (home.data / "bronze/_publications").iterdir():
        record = {
            key: value for key, value in json.loads(path.read_text()).items() if key not in ("layout", "definition")
        }
        rules = {key: value for key, value in json.loads(record["rules"]).items() if key != "definition"}
        path.write_text(json.dumps(record | {"format": 1, "rules": json.dumps(rules)}))
    for path in (home.data / "gold_history").iterdir():
        write_versioned(path, pq.ParquetFile(path).read(), 1)


@pytest.fixture
def home(home):
    home.feed([purchase(1), purchase(2, amount="30.00")], [extra(1), extra(2)], [item(1), item(2, 3, "10.00")])
    home.build()
    return home


@pytest.mark.parametrize("stored_by", ["this release", "the first", "the first, after the edit too"])
def test_earlier_versions_are_explained_and_rebuilt(home, monkeypatch, stored_by):
    if stored_by == "the first":
        as_first_format(home)
    edit(monkeypatch, ALL_THREE)
    assert "Silver has moved on 1 published day" in command(home, "doctor")
    home.build()
    if "too" in stored_by:
        as_first_format(home)
    with home.metric() as gmv:
        assert worded(explain(gmv, TENTH).movements[2]) == ["rules changed 2 nacional -30.00 purchase_1.csv 3"]
        (home.data / "gold_history/00000001.parquet").unlink()
        assert rebuild(gmv).restored == [1]
    assert "The last version under each set of rules was recomputed" in command(home, "doctor")


def test_an_edit_that_would_leave_a_figure_unexplainable_holds_gold(home, monkeypatch):
    edit(monkeypatch, ("gold/daily_gmv", "checks/ties_to_silver"))
    assert "counted_purchases.sql disagree" in str(home.build())
