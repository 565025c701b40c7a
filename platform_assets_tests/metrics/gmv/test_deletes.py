"""An event that its origin marks as deleted takes its purchase, subsidiary or item out of silver."""

from datetime import date

import pytest

from platform_assets_tests.commands import command
from platform_assets_tests.home import FEED_HEADERS, extra, item, purchase
from platform_assets_tests.metrics.custom.shop import worded

TENTH = date(2026, 1, 10)
DECLARED = (
    "feeds: {purchase: {deleted: {Op: D}}, purchase_extra_info: {deleted: {Op: D}}, product_item: {deleted: {Op: D}}}"
)


@pytest.fixture
def home(home):
    home.feed([purchase(1), purchase(2, amount="30.00")], [extra(1), extra(2)], [item(1, quantity=2)])
    home.build()
    home.settings(f"gmv: {{{DECLARED}}}")
    return home


def delete(home, feed, id_):
    header = FEED_HEADERS[feed].split(",")
    row = [str(id_), *("2026-01-12 09:00:00" if name == "transaction_datetime" else "" for name in header[1:])]
    return home.load(f"Op,{','.join(header)}\nD,{','.join(row)}\n", f"{feed}_deletes.csv")


def test_a_delete_outranks_the_lifecycle_is_explained_and_can_be_undone(home):
    load = delete(home, "purchase", 2)
    assert worded(home.build().days[TENTH].movements) == ["deleted 2 nacional -30.00 purchase_deletes.csv 2"]
    home.settings("")  # What bronze marks as deleted stays so.
    home.feed([purchase(2, "REEMBOLSADA", "30.00", arrived=14)])
    assert (home.build().tie.passed, home.silver().entries, home.gmv()) == (True, 1, ["2026-01-10,nacional,100.00"])
    assert command(home, "gmv explain 2026-01-10").split()[-3:] == ["purchase_2.csv", "2", "deleted"]
    command(home, "doctor")
    home.undo(load.load_id)
    assert home.build().days[TENTH].movements[0].amounts == {"gmv": 30}


def test_a_deleted_subsidiary_is_unknown_again_and_a_deleted_item_is_absent(home):
    delete(home, "purchase_extra_info", 1)
    delete(home, "product_item", 1)
    assert all(each.passed for each in home.silver().checks)
    assert worded(home.publish().days[TENTH].movements) == [
        f"moved subsidiary 1 {each} purchase_extra_info_deletes.csv 2"
        for each in ("nacional -100.00", "unknown 100.00")
    ]
