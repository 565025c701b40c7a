"""The library, as a script or a notebook uses it."""

import logging
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

from platform_assets import BadData, ConfigError, CouldNotRun, Platform
from platform_assets.api.frames import frame_of
from platform_assets_tests.home import HEADER, extra, item, purchase
from platform_assets_tests.moves import Move

METRIC = "{query: 'select id, day, name, amount from t', key: id, date: day, dimensions: [name], measures: [amount], start_date: 2026-01-01}"


@pytest.fixture
def platform(home):
    home.source(options="validation_error_threshold=0.5")
    home.write("metrics/sales.yml", METRIC)
    return Platform(home.root)


def test_a_script_loads_builds_and_reads_exact_figures_without_dagster(home, platform):
    home.drop(HEADER + "1,a,0.10,2026-01-02\n2,a,0.20,2026-01-02\n")
    script = (
        "import sys; from platform_assets import Platform\n"
        "platform = Platform(); platform.ingest(); sales = platform.metric('sales'); sales.build('2026-01-03')\n"
        "print(sales.show('2026-01-02', '2026-01-02').rows(), 'dagster' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=home.root, capture_output=True, text=True, check=True)
    assert done.stdout == f"{[(date(2026, 1, 2), 'a', Decimal('0.30'))]} False\n"


def test_each_file_has_a_result_and_a_named_one_stays(home, platform):
    good = home.write("elsewhere/t_1.csv", HEADER + "1,a,1.50,2026-01-02\n2,b,x,2026-01-02\n")
    bad, stray = home.write("elsewhere/t_2.csv", "id\n1\n"), home.write("elsewhere/other.txt", "x")
    results = {each.file: each for each in platform.ingest([good, bad, stray])}
    assert {name: each.status for name, each in results.items()} == {
        "t_1.csv": "loaded",
        "t_2.csv": "rejected",
        "other.txt": "unmatched",
    }
    assert (results["t_1.csv"].inserted, results["t_1.csv"].rows_invalid, good.exists()) == (1, 1, True)
    assert [each.status for each in platform.ingest(good)] == ["duplicate"]


def test_an_empty_list_of_files_does_not_load_the_inbox(home, platform):
    home.drop(HEADER + "1,a,1.50,2026-01-02\n")
    assert (platform.ingest([]), home.names("inbox")) == ([], ["t.csv"])


def test_a_query_keeps_decimals_and_repeated_names_and_cannot_write(home, platform):
    home.load(HEADER + "1,a,12345678901234.56,2026-01-02\n")
    frame = platform.sql("select amount, id, id from t")
    assert (frame.width, frame.row(0)) == (3, (Decimal("12345678901234.56"), 1, 1))
    assert platform.sql("select id from t where id = 0").columns == ["id"]
    with pytest.raises(CouldNotRun):
        platform.sql("delete from t")
    with pytest.raises(CouldNotRun, match="lake=True"):
        platform.sql("select * from daily_gmv")
    assert platform.sql("select count(*) from bronze.t", lake=True).item() == 1


def test_a_restatement_shows_in_build_history_and_explain(home, platform, caplog):
    sales = platform.metric("sales")
    home.load(HEADER + "1,a,1.00,2026-01-02\n")
    sales.build("2026-01-02")
    home.load(HEADER + "1,a,3.00,2026-01-02\n2,a,x,2026-01-02\n", "t_2.csv")
    with caplog.at_level(logging.WARNING):
        changes = sales.build("2026-01-02")
    assert changes.rows() == [("sales", date(2026, 1, 2), "amount", Decimal("1.00"), Decimal("3.00"))]
    assert "The DLQ has 1 row of t" in caplog.text
    assert sales.history("2026-01-02")["amount"].to_list() == [Decimal("1.00"), Decimal("3.00")]
    assert sales.explain(date(2026, 1, 2)).select("reason", "amount").rows()[0] == ("counted", Decimal("3.00"))
    assert sales.show(by="month", dimensions=[]).rows() == [(date(2026, 1, 1), Decimal("3.00"))]


def test_held_gold_raises_and_publishes_nothing(home, platform):
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.drop("not,a,feed\n1,2,3\n", "purchase_9.csv")
    platform.ingest()
    with pytest.raises(BadData, match=r"purchase_9\.csv"):
        platform.metric("gmv").build("2026-01-15")
    assert platform.metric("gmv").show().is_empty()


@pytest.mark.parametrize("values", [["1" * 30, "0." + "1" * 20], ["NaN"]])
def test_a_decimal_that_does_not_fit_is_refused_and_never_made_null(values):
    with pytest.raises(CouldNotRun, match="values of amount"):
        frame_of(["amount"], [(Decimal(each),) for each in values])


def test_an_error_of_the_disk_is_could_not_run(home, platform):
    home.write("data", "a file, where the folder should be")
    with pytest.raises(CouldNotRun):
        platform.metric("sales").build()


def test_a_source_that_cannot_load_does_not_hide_the_files_that_did(home, platform):
    home.source(name="u", options="audit_query='select nonsense from'")
    for name in ("t.csv", "u.csv"):
        home.drop(HEADER + "1,a,1.50,2026-01-02\n", name)
    with pytest.raises(CouldNotRun, match=r"t\.csv is loaded") as raised:
        platform.ingest()
    assert [(each.file, each.inserted) for each in raised.value.results] == [("t.csv", 1)]


def test_a_value_that_a_frame_cannot_hold_is_text_or_warned_of_or_refused(platform, caplog):
    assert platform.sql("select '12:00:00+05:30'::timetz, uuid() is not null").row(0) == ("12:00:00+05:30", True)
    platform.sql("select interval 1 year as age")
    assert 'In "age", a month is given as 30 days' in caplog.text
    with pytest.raises(CouldNotRun, match="Cast it to text"):
        platform.sql("select map {1: 'x'}")


def test_no_figures_still_have_their_types(home, platform):
    home.load(HEADER + "1,a,1.00,2026-01-02\n")
    sales = platform.metric("sales")
    sales.build("2026-01-02")
    before = sales.show(published_at="2020-01-01T00:00:00-03:00")
    assert (before.is_empty(), before.schema) == (True, sales.show().schema)


def test_a_wrong_name_or_day_says_so(platform):
    with pytest.raises(ConfigError, match="The metrics are gmv, sales"):
        platform.metric("sale").build()
    with pytest.raises(ConfigError, match="is no day"):
        platform.metric("sales").show("02/01/2026")


def test_a_validation_gives_its_report_and_every_difference(home, running):
    move = Move(home, running)
    move.fill("create table t (id int primary key, v text); insert into t values (1, 'a '), (2, null)")
    platform = Platform(home.root)
    passed = platform.validate()
    assert (passed.go_live_blocked, passed.differences().height) == (False, 0)
    with pytest.raises(CouldNotRun, match="did not compare the rows of t"):
        platform.validate(agents="table_profiling").differences()
    move.target.run("update t set v = trim(v)")
    failed = platform.validate("migrations/move.yml", force=True)
    assert (failed.overall_status, failed.go_live_blocked, failed.exit_code) == ("FAIL", True, 2)
    assert failed.differences("t").rows() == [("t", "changed", "1", "v", "a ", "a")]
    assert failed.findings == failed.report["findings"]
