"""Deliveries with late, repeated and undone events, for tests that compare two ways of building."""

import random
from datetime import date

from platform_assets.services.lake_views import open_lake_views
from platform_assets_tests.home import extra, item, purchase

DAYS = {"first": date(2026, 1, 1), "last": date(2026, 1, 28)}
STATUSES = ["INICIADA", "APROVADA", "APROVADA", "CANCELADA", "REEMBOLSADA"]


def deliver(home, ids, seed):
    chance = random.Random(seed)

    def day():
        return chance.randint(1, 28)

    def event(id_):
        amount = chance.choice(["0.10", "19.99", "100.00", "9007199254740.31"])
        return purchase(id_, chance.choice(STATUSES), amount, chance.choice([None, day(), day()]), day(), ids[0])

    # One feed at a time, so that the loads' ids do not depend on which is quicker.
    return [
        *home.feed([event(id_) for id_ in ids for _ in range(chance.randint(1, 3))]),
        *home.feed(extras=[extra(id_, chance.choice(["nacional", "internacional"]), day()) for id_ in ids[1:]]),
        *home.feed(items=[item(ids[0], chance.randint(1, 2), arrived=day())]),
    ]


def state(home):
    """After a build: silver's rows, what its checks found, gold, and why each day moved."""
    built, published = home.silver(), home.publish(**DAYS)
    with open_lake_views(home.project) as lake:
        rows = lake.sql.execute("from silver.purchase_clean order by all").fetchall()
    return rows, built.computed, built.checks, built.overruled, home.gmv(), published.days, published.tie
