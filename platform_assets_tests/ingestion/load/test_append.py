"""Appended files: names that come again, `replace_by`, and corrections of rows that have no key."""

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets_tests.modes import diagnoses, exported, lake_rows, resend, table_rows

LENIENT = "append=True, validation_error_threshold=0.7"


def rows(*lines):
    return "day,n\n" + "".join(f"{line}\n" for line in lines)


def declare(home, options=""):
    home.source("day: int; n: int", f"{LENIENT}, {options}", grain=[])


def test_a_name_that_comes_again_with_other_content_is_rejected_until_the_source_says_what_it_means(home):
    declare(home)
    home.load(rows("1,1"))
    assert 'same_name="replace"' in home.load(rows("1,2"), "T.csv").message
    assert [home.load(rows("1,1"), force=force).status for force in (False, True)] == ["duplicate", "loaded"]
    declare(home, "same_name='append'")
    home.load(rows("1,2"))
    assert table_rows(home) == ["1|1", "1|1", "1|2"]


def test_a_replacing_namesake_takes_out_only_its_own_rows_and_can_be_sent_again(home):
    declare(home, "same_name='replace'")
    home.load(rows("1,1"), "t_other.csv")
    home.load(rows("1,1", "1,1", "2,x"))
    load = home.load(rows("1,1", "2,2"))
    assert (load.inserted, load.deleted, table_rows(home), home.dlq()) == (2, 2, ["1|1", "1|1", "2|2"], [])
    assert home.load(rows("1,1", "1,1", "2,x")).status == "loaded"
    assert (table_rows(home), diagnoses(home)) == (["1|1"] * 3, [])


def test_equal_bad_lines_are_separate_rows_and_each_correction_loads_once(home):
    declare(home)
    home.load(rows("1,1", "1,x", "1,x"), "t1.csv")
    home.load(rows("2,2", "1,x"), "t2.csv")
    first, second = exported(home, n="5"), exported(home, n="6")
    assert resend(home, first).inserted == 3
    assert (resend(home, first, force=True).status, home.dlq()) == ("loaded", [])
    assert table_rows(home) == ["1|1", "1|5", "1|5", "1|5", "2|2"]
    resend(home, second)
    assert table_rows(home) == lake_rows(home) == ["1|1", "1|6", "1|6", "1|6", "2|2"]


def test_a_correction_that_fails_again_still_counts_as_its_first_line(home):
    declare(home)
    home.load(rows("1,1", "1,x"))
    from_the_first_export = exported(home, n="6")
    resend(home, exported(home, n="y"))
    assert [row.load_id for row in home.dlq()] == [2]
    resend(home, exported(home, n="5"))
    home.undo(2)
    assert (table_rows(home), home.dlq()) == (["1|1", "1|5"], [])
    resend(home, from_the_first_export)
    assert table_rows(home) == ["1|1", "1|6"]


def test_undoing_a_file_takes_its_corrected_rows_with_it(home):
    declare(home)
    home.load(rows("1,1", "1,x"))
    resend(home, exported(home, n="5"))
    assert "went with it" in home.undo(1).message
    home.load(rows("1,1", "1,5"))
    assert (table_rows(home), diagnoses(home)) == (["1|1", "1|5"], [])


@pytest.mark.parametrize("id_", ["", "L1-R2", "L9-R3"])
def test_an_export_whose_ids_were_changed_is_rejected(home, id_):
    declare(home)
    home.load(rows("1,1", "1,x"))
    assert "could load twice" in resend(home, exported(home, n="5", _dlq_id=id_)).message
    assert (table_rows(home), home.dlq_lines()) == (["1|1"], [3])


def test_the_rows_of_a_rejected_file_are_corrected_in_that_file(home):
    declare(home)
    assert home.load(rows("1,x")).status == "rejected"
    assert resend(home, exported(home, n="5")).status == "rejected"
    done = home.run("dlq", "export")
    assert (done.stdout, "corrected and sent whole" in done.stderr) == ("", True)
    home.load(rows("1,5"))
    assert (table_rows(home), home.dlq()) == (["1|5"], [])


def test_a_correction_joins_its_day_and_replaces_only_earlier_files(home):
    declare(home, "replace_by=['day']")
    home.load(rows("1,1", "2,2", "3,3"))
    assert "incomplete" in home.load(rows("1,10", "1,x", "2,x")).message
    assert table_rows(home) == ["1|10", "2|2", "3|3"]
    resend(home, exported(home, n="20"))
    assert table_rows(home) == lake_rows(home) == ["1|10", "1|20", "2|20", "3|3"]


def test_a_correction_for_a_day_that_a_later_file_has_replaced_is_left_out(home):
    declare(home, "replace_by=['day']")
    home.load(rows("1,1", "1,x", ",2"))
    late = exported(home, day="1", n="2")
    home.load(rows("1,1", "1,2"))
    assert home.dlq_lines() == [4]
    assert "Left out 2 corrected rows" in resend(home, late).message
    assert (table_rows(home), home.dlq()) == (["1|1", "1|2"], [])


def test_doctor_counts_equal_rows_and_a_dropped_table_is_rebuilt(home):
    declare(home)
    home.load(rows("1,1", "1,1", "2,2"))
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("delete from t; insert into t values (1, 1), (2, 2), (2, 2)")
    assert "1 missing, 0 changed, 1 extra" in diagnoses(home)[0]
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.drop("t")
    assert "rebuilt from its earlier loads" in home.load(rows("3,3"), "t3.csv").message
    assert (table_rows(home), diagnoses(home)) == (["1|1", "1|1", "2|2", "3|3"], [])


def test_rows_that_came_from_elsewhere_are_never_deleted_for_being_equal(home):
    declare(home, "same_name='replace'")
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("create table t as select 1::bigint as day, 1::bigint as n")
    home.load(rows("1,1"))
    with pytest.raises(ConfigError, match="bronze cannot give back"):
        home.undo(1)
    home.drop(rows("2,2"))
    assert "bronze cannot give back" in home.ingest().errors[0]
    assert table_rows(home) == ["1|1", "1|1"]
