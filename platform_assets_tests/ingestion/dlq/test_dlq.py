import pytest

from platform_assets.core.errors import ConfigError
from platform_assets_tests.home import HEADER, purchase

ANA, BAD_BIA, BIA = "1,Ana,1.00,2026-01-25\n", "2,Bia,abc,2026-01-25\n", "2,Bia,2.00,2026-01-25\n"


def test_a_bad_row_is_kept_whole_with_its_line_and_every_cause(home):
    home.load('id,name,Amount,day,extra\n1,"A\nna",1,2026-01-25,\n2,,1.005x,2026-01-25,kept\n')
    (row,) = home.dlq()
    assert (row.source, row.source_filename, row.file_row_number) == ("t", "t.csv", 4)
    assert row.file_record_data == {"id": "2", "name": "", "Amount": "1.005x", "day": "2026-01-25", "extra": "kept"}
    assert [(e["column_name"], e["column_value"]) for e in row.validation_errors] == [
        ("name", None),
        ("Amount", "1.005x"),
    ]


def test_a_good_row_with_the_same_grain_resolves_it_from_any_file(home):
    home.load(HEADER + BAD_BIA + "3,Eva,abc,2026-01-25\n")
    assert home.load(HEADER + "02,Bia,2.00,2026-01-25\n", "t_fix.csv").message.startswith("Closed 1 earlier DLQ row.")
    assert home.dlq_lines() == [3]


def test_a_good_row_in_a_rejected_file_resolves_nothing(home):
    home.load(HEADER + BAD_BIA)
    home.load(HEADER + BIA + BIA, "t_fix.csv")
    assert home.dlq_lines() == [2]


def test_a_file_of_the_same_name_that_lacks_the_row_does_not_resolve_it(home):
    home.load(HEADER + ANA + BAD_BIA)
    home.load(HEADER + ANA)
    assert home.dlq_lines() == [3]


def test_a_row_that_fails_again_is_listed_once(home):
    home.load(HEADER + BAD_BIA)
    home.load(HEADER + BAD_BIA, "t_again.csv")
    home.load(HEADER + ANA + "2,Bia,still bad,2026-01-25\n", "t_again.csv")
    assert [(row.load_id, row.file_row_number) for row in home.dlq()] == [(3, 3)]


def test_a_row_with_no_readable_grain_is_resolved_by_its_corrected_file(home):
    home.load(HEADER + "two,Bia,2.00,2026-01-25\n")
    home.load(HEADER + ANA, "t_other.csv")
    assert home.dlq_lines() == [2]
    home.load(HEADER + BIA)
    assert home.dlq_lines() == []


def test_a_composite_grain_of_every_type_resolves(home):
    fields = "a: str; b: Money; c: date; d: AwareDatetime; e: bool; n: int"
    home.source(fields, grain="abcde")
    home.load(
        "a,b,c,d,e,n\nx|y,10.5,25 Jan 2026,2026-01-10T21:00-03:00,yes,bad\nx,10.5,2026-01-25,2026-01-11T00:00Z,1,bad\n"
    )
    home.load("a,b,c,d,e,n\nx|y,10.50,2026-01-25,2026-01-11 00:00:00Z,true,1\n", "t_fix.csv")
    assert home.dlq_lines() == [3]


def test_a_feeds_row_is_resolved_only_by_the_same_id_and_arrival(home):
    home.settings("gmv: {validation_error_threshold: 1}")
    home.feed([purchase(1, amount="NaN", arrived=10)])
    home.feed([purchase(1, arrived=11)])
    assert len(home.dlq()) == 1
    home.feed([purchase(1, arrived=10)])
    assert home.dlq() == []


def test_dismissing_a_rejected_file_closes_its_rows_and_reopens_those_it_replaced(home):
    home.source(options="validation_error_threshold=0.5")
    first = home.load(HEADER + ANA + BAD_BIA)
    second = home.load(HEADER + BAD_BIA + "3,Eva,abc,2026-01-25\n", "t_2.csv")
    assert home.undo(second.load_id).status == "dismissed"
    assert [(row.load_id, row.file_row_number) for row in home.dlq()] == [(first.load_id, 3)]
    with pytest.raises(ConfigError, match="nothing to undo"):
        home.undo(second.load_id)
    with pytest.raises(ConfigError, match="no load 99"):
        home.undo(99)
