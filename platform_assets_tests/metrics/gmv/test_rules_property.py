"""However events are shuffled, repeated and split into files, gold equals this plain statement of the rules."""

from collections import defaultdict
from datetime import date
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from platform_assets_tests.home import Home, extra, item, purchase

STAGE = {"INICIADA": 1, "APROVADA": 2, "CANCELADA": 3, "REEMBOLSADA": 3}
FIRST, LAST = date(2026, 1, 30), date(2026, 2, 2)

ids, arrivals = st.integers(1, 4), st.integers(10, 12)
amounts = st.sampled_from([Decimal(text) for text in ("0.10", "0.20", "19.99", "900719925474099.31")])
releases = st.none() | st.dates(FIRST, LAST)
events = st.one_of(
    *[st.tuples(st.just("purchase"), ids, st.sampled_from(list(STAGE)), amounts, releases, arrivals)] * 2,
    st.tuples(st.just("extra"), ids, st.sampled_from(["nacional", "Internacional"]), arrivals),
)


@st.composite
def deliveries(draw):
    distinct = draw(st.lists(events, min_size=6, max_size=20))
    shuffled = draw(st.permutations(distinct + draw(st.lists(st.sampled_from(distinct), max_size=6))))
    cuts = sorted(draw(st.lists(st.integers(0, len(shuffled)), min_size=1, max_size=3)))
    return [shuffled[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def expected(received, ordering, refunds):
    winners, subsidiaries = {}, {}
    for position, (feed, id_, *rest) in enumerate(received):
        if feed == "purchase":
            status, amount, released, arrived = rest
            rank = (STAGE[status] if ordering == "lifecycle" else 0, arrived, position)
            winners[id_] = max(winners.get(id_, ()), (rank, status, amount, released))
        else:
            subsidiaries[id_] = max(subsidiaries.get(id_, ()), (rest[1], position, rest[0].lower()))
    totals = defaultdict(Decimal)
    for id_, (_, status, amount, released) in winners.items():
        if released and status != "CANCELADA" and (status != "REEMBOLSADA" or refunds == "include"):
            totals[released, subsidiaries.get(id_, ["unknown"])[-1]] += amount
    return [f"{day},{subsidiary},{total}" for (day, subsidiary), total in sorted(totals.items())]


@settings(max_examples=16)
@given(deliveries(), st.sampled_from(["lifecycle", "arrival"]), st.sampled_from(["include", "exclude"]))
def test_gold_follows_the_rules_after_every_delivery(tmp_path_factory, files, ordering, refunds):
    home = Home(tmp_path_factory.mktemp("gmv"))
    home.settings(f"gmv: {{ordering: {ordering}, refunds: {refunds}}}")
    home.feed(items=[item(1)])
    received = []
    for file in files:
        by_feed = {feed: [event for event in file if event[0] == feed] for feed in ("purchase", "extra")}
        loads = home.feed([purchase(*e[1:]) for e in by_feed["purchase"]], [extra(*e[1:]) for e in by_feed["extra"]])
        for load in loads:
            # A file that repeats an earlier one byte for byte is no new delivery, and so wins no tie.
            assert load.status in ("loaded", "duplicate")
            received += by_feed["purchase" if load.source == "purchase" else "extra"] * (load.status == "loaded")
        assert home.build(first=FIRST, last=LAST).tie.passed
        assert home.gmv() == expected(received, ordering, refunds)
