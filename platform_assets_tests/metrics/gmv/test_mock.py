from datetime import date

from platform_assets.metrics.gmv.mock import write_mock
from platform_assets_tests.home import Home

LAST = date(2026, 3, 1)


def mock(home, seed=0):
    return [path.read_bytes() for path in write_mock(home.project.inbox, home.project.settings.gmv, LAST, 600, seed)]


def test_a_seed_gives_the_same_files_and_another_seed_others(home, tmp_path):
    assert mock(home) == mock(Home(tmp_path / "again")) != mock(home, seed=1)


def test_purchases_end_in_the_stated_shares_and_pass_every_check(home):
    mock(home)
    assert [load.rows_invalid for load in home.ingest().loads] == [0, 0, 0]
    assert all(result.passed for result in home.silver().checks)
    ends = home.json("sql", "--lake", "select purchase_status s, count(*) n from purchase_clean group by 1")
    assert {row["s"]: row["n"] for row in ends} == {
        "APROVADA": 240,
        "REEMBOLSADA": 60,
        "CANCELADA": 120,
        "INICIADA": 180,
    }


def test_a_fifth_of_purchases_get_a_duplicate_a_correction_or_a_late_event(home):
    mock(home)
    home.ingest()
    (found,) = home.json(
        "sql",
        "--lake",
        """
        with events as (
            select purchase_id id, purchase_status what, purchase_total_value total, transaction_datetime seen from purchase
            union all select purchase_id, 'extra', null, transaction_datetime from purchase_extra_info
            union all select prod_item_id, 'item', null, transaction_datetime from product_item
        ),
        purchases as (
            select count(distinct total) > 1 corrected, count(*) > count(distinct (what, seen)) repeated,
                count(distinct seen) filter (what in ('INICIADA', 'extra', 'item')) > 1
                or max(seen) filter (what in ('APROVADA', 'CANCELADA')) > min(seen) + interval 1 day late
            from events group by id
        )
        select count_if(corrected)::int corrected, count_if(repeated)::int repeated, count_if(late and not corrected)::int late
        from purchases
        """,
    )
    assert (found["corrected"], found["repeated"]) == (40, 40)
    assert 36 <= found["late"] <= 40  # A late refund looks like any other refund.
