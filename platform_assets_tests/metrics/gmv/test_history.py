"""Every figure can be asked for as it was, explained to the cent, withheld, and made again."""

import shutil
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.metrics.gmv import replay
from platform_assets.metrics.gold import due, reading, restating, review
from platform_assets.metrics.gold.publish import publish
from platform_assets.metrics.gold.rebuild import rebuild
from platform_assets.metrics.history.explain import explain
from platform_assets_tests.home import extra, item, purchase

TENTH, FIRST = date(2026, 1, 10), ["2026-01-10,nacional,130.00"]


@pytest.fixture
def home(home):
    home.feed([purchase(1), purchase(2, amount="30.00")], [extra(1), extra(2)], [item(1)])
    home.build()
    return home


def explained(home, day=TENTH):
    with home.metric() as gmv:
        return explain(gmv, day)


def told(lines):
    return [
        " ".join(map(str, [each.reason, *(each.entry | each.dimensions | each.amounts).values(), each.file, each.line]))
        for each in lines
    ]


@pytest.mark.parametrize(
    ("settings", "purchases", "extras", "moved"),
    [
        ("", [purchase(3, amount="5.01", arrived=14)], None, ["late 3 unknown 5.01 purchase_2.csv 2"]),
        (
            "",
            [purchase(9, "INICIADA", released=None), purchase(1, amount="99.99", arrived=14)],
            None,
            ["corrected 1 nacional -0.01 purchase_2.csv 3"],
        ),
        (
            "",
            [purchase(1, "CANCELADA", released=None, arrived=14)],
            None,
            ["cancelled 1 nacional -100.00 purchase_2.csv 2"],
        ),
        (
            "refunds: exclude",
            [purchase(1, "REEMBOLSADA", arrived=14)],
            None,
            ["refunded 1 nacional -100.00 purchase_2.csv 2"],
        ),
        ("", [purchase(1, released=12, arrived=14)], None, ["moved day 1 nacional -100.00 purchase_2.csv 2"]),
        (
            "",
            [purchase(2, amount="31.00", arrived=14)],
            [extra(2, "internacional", arrived=14)],
            [
                *(
                    f"moved subsidiary 2 {each} purchase_extra_info_2.csv 2"
                    for each in ("nacional -30.00", "internacional 30.00")
                ),
                "corrected 2 internacional 1.00 purchase_2.csv 2",
            ],
        ),
        (
            "",
            None,
            [extra(2, "internacional", arrived=14)],
            [
                f"moved subsidiary 2 {each} purchase_extra_info_2.csv 2"
                for each in ("nacional -30.00", "internacional 30.00")
            ],
        ),
    ],
)
def test_a_restatement_names_its_purchases_with_the_reason_the_file_and_the_line(
    home, settings, purchases, extras, moved
):
    home.settings(f"gmv: {{{settings}}}")
    home.feed(purchases, extras)
    shown_in_dagster = home.build().days[TENTH].movements
    found = explained(home)
    assert (told(found.movements[2]), told(shown_in_dagster)) == (moved, moved)
    assert sum(each.amounts["gmv"] for each in found.entries) == found.versions[-1].figures.totals["gmv"]


def test_an_undone_load_and_a_changed_rule_are_reasons_too(home):
    (load,) = home.feed([purchase(1, amount="7.00", arrived=14)])
    home.build()
    home.undo(load.load_id)
    home.feed([purchase(2, "REEMBOLSADA", amount="30.00", arrived=14)])
    home.build()
    home.settings("gmv: {refunds: exclude}")
    home.build()
    moved = explained(home).movements
    assert told(moved[3] + moved[4]) == [
        "undone 1 nacional 93.00 purchase_2.csv 2",
        "rules changed 2 nacional -30.00 purchase_3.csv 2",
    ]


def test_one_command_says_why_a_month_moved_and_a_day_names_what_is_overruled_or_unpublished(home):
    home.feed([purchase(3, amount="5.00", released=11, arrived=14)])
    home.build()
    since = datetime.now(UTC).isoformat()
    home.feed([purchase(1, "REEMBOLSADA", released=12, arrived=14), purchase(2, "CANCELADA", arrived=14)])
    home.build()
    assert "2026-01 has moved by -25.00 in 2 restatements." in home.run("gmv", "explain", "2026-01").stdout
    moved = [(each["date"][-2:], each["reason"]) for each in home.json("gmv", "explain", "2026-01", "--since", since)]
    assert moved == [("10", "moved day"), ("10", "cancelled"), ("12", "moved day")]

    home.feed(
        [purchase(1, amount="1.00", released=12, arrived=15), purchase(4, amount="7.00", released=12, arrived=15)]
    )
    said = " ".join(home.run("gmv", "explain", "2026-01-12").stdout.split())
    assert "would move it by +7.00, and are not published" in said
    assert said.endswith("1 APROVADA 1.00 2026-01-12 purchase_4.csv 2 REEMBOLSADA")


def test_an_explanation_that_does_not_sum_to_the_figure_is_refused(home):
    (path,) = home.data.glob("bronze/purchase/*/*.parquet")
    pq.write_table(pq.ParquetFile(path).read().slice(1), path)
    with pytest.raises(CouldNotRun, match="does not give the figures of 2026-01-10 again"):
        explained(home)


def test_a_history_file_that_was_edited_is_refused_until_it_is_made_again(home):
    home.settings("gmv: {restate: never}")
    rows = pq.read_table(path := home.data / "gold_history/00000001.parquet")
    pq.write_table(rows.set_column(1, "subsidiary", pc.utf8_upper(rows["subsidiary"])), path)
    for read in (home.gmv, home.build):
        with pytest.raises(CouldNotRun, match="is not what was published"):
            read()
    with home.metric() as gmv:
        assert (rebuild(gmv).restored, home.gmv()) == ([1], FIRST)


def test_what_had_arrived_can_change_but_what_readers_saw_cannot(home):
    seen_at = datetime.now(UTC).replace(tzinfo=None)
    home.feed([purchase(3, amount="1.00", arrived=11), purchase(1, "CANCELADA", arrived=14)], [extra(3, arrived=13)])
    home.build()
    with home.metric() as gmv:
        assert replay.as_of(gmv.lake, gmv.read_log(), datetime(2026, 1, 12)) == [
            (TENTH, "nacional", 130),
            (TENTH, "unknown", 1),
        ]
        seen = [reading.history_at(gmv.lake, moment) for moment in (seen_at, datetime(2026, 1, 1))]
        assert [reading.report(gmv.lake, each, gmv.spec.layout).rows for each in seen] == [
            [(TENTH, "nacional", 130)],
            [],
        ]
        with pytest.raises(ConfigError, match="has not come yet"):
            reading.history_at(gmv.lake, seen_at + timedelta(hours=1))


def test_review_holds_a_change_until_someone_approves_exactly_that_change(home):
    home.settings("gmv: {restate: review}")
    home.feed([purchase(3, amount="5.00", arrived=14)])
    assert "under review would move by +5.00" in home.run("gmv", "build", "--through", "2026-01-15").stderr
    shown = home.run("gmv", "review")
    stale = shown.stderr.split("gmv approve ")[1].split()[0]
    assert (home.gmv(), "late" in shown.stdout) == (FIRST, True)

    home.feed([purchase(4, amount="900.00", arrived=15)])
    home.silver()
    with home.metric() as gmv:
        with pytest.raises(ConfigError, match="is not what awaits review now"):
            publish(gmv, [], approval=restating.Approval(stale, "cfo", ""))
        fresh = restating.change_id(review.review(gmv).days)
    home.run("gmv", "approve", fresh, "--by", "cfo", "--reason", "late sales")
    versions = [
        (each["version"], each["subsidiary"], each["gmv"], each["approved_by"])
        for each in home.json("gmv", "history", TENTH)
    ]
    assert versions == [
        (1, "nacional", "130.00", None),
        (3, "nacional", "130.00", "cfo"),
        (3, "unknown", "905.00", "cfo"),
    ]
    moved = [each for each in home.json("gmv", "explain", TENTH) if each["reason"] != "counted"]
    assert sum(Decimal(each["amount"]) for each in moved) == 905


def test_a_closed_month_keeps_its_figures_and_reports_the_growing_gap_while_later_days_restate(home):
    home.settings("gmv: {closed_through: 2026-01-10}")
    gaps = []
    for number in (3, 4):
        home.feed([purchase(number, amount="5.00", arrived=14), purchase(number + 10, released=11, arrived=14)])
        result = home.build()
        gaps += [(day, each.why, each.gap["gmv"], result.tie.passed) for day, each in result.withheld.items()]
    assert gaps == [(TENTH, "closed", 5, True), (TENTH, "closed", 10, True)]
    assert (home.gmv(), pq.ParquetFile(home.data / "gold/2026-01-10/data.parquet").metadata.num_rows) == (
        [*FIRST, "2026-01-11,unknown,200.00"],
        1,
    )
    said = home.run("gmv", "build", "--through", "2026-01-15").stderr
    assert "1 day in closed periods are off by +10.00" in said
    with home.metric() as gmv:
        assert due.outdated(gmv) == []


@pytest.mark.parametrize("by_a_build", [False, True])
def test_silver_gold_and_history_are_made_again_from_bronze_with_no_figure_changed(home, by_a_build):
    def stored():
        return {
            path.name + path.parent.name: pq.ParquetFile(path).read() for path in home.data.glob("gold*/**/*.parquet")
        }

    (load,) = home.feed([purchase(1, released=12, arrived=14)])
    home.build()
    home.undo(load.load_id)
    home.settings("gmv: {restate: never}")
    before = stored()
    for folder in ("silver", "gold", "gold_history"):
        shutil.rmtree(home.data / folder)
    with pytest.raises(CouldNotRun, match="`gmv rebuild` makes it again"):
        home.gmv()
    home.build() if by_a_build else home.run("gmv", "rebuild")
    assert stored() == before


def test_a_history_from_before_the_journal_and_the_approvals_opens_and_can_then_be_rebuilt(home):
    shutil.rmtree(home.data / "bronze/_publications")
    first = home.data / "gold_history/00000001.parquet"
    pq.write_table(pq.read_table(first).drop_columns(["approved_by", "approval_reason"]), first)
    home.feed([purchase(3, arrived=14)])
    home.build()
    first.write_bytes(b"damaged")
    with home.metric() as gmv:
        assert rebuild(gmv).restored == [1]
    assert [dict(each.figures.rows())["nacional"] for each in explained(home).versions] == [130, 130]
