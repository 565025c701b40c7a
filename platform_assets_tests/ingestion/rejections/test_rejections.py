"""Which later file of the same name resolves a rejected one."""

import pytest

from platform_assets.ingestion.rejections.unresolved import unresolved_rejections
from platform_assets.services.metrics.sources import read_load_log

CHANGES = "changes=Changes(order_by='seq')"


def declare(home, options):
    home.source("id: int; seq: int; n: int", options, grain=[] if "append" in options else ["id"])


def load(home, *lines):
    return home.load("id,seq,n\n" + "".join(f"{line}\n" for line in lines))


def unresolved_ids(home):
    return [each.load_id for each in unresolved_rejections(home.log())]


def test_the_next_delivery_of_appended_rows_leaves_a_rejection_and_its_dlq_rows_open(home):
    declare(home, "append=True, same_name='append'")
    assert "`loads undo 1`" in load(home, "1,1,1", "1,1,x").message
    load(home, "2,1,x")
    assert "Load 1, of the same name, still stands rejected" in load(home, "3,1,1").message
    assert load(home, "3,1,1").status == "duplicate"
    assert (unresolved_ids(home), len(home.dlq())) == ([1, 2], 2)
    assert "name alone does not" in read_load_log(home.project, ["t"]).rejected[0].advice
    home.undo(2)
    declare(home, "append=True, same_name='append', validation_error_threshold=0.5")
    load(home, "1,1,1", "1,1,x")
    assert (unresolved_ids(home), [row.load_id for row in home.dlq()]) == ([], [5])


def test_replace_by_needs_every_value_of_the_rejected_file(home):
    declare(home, "append=True, replace_by=['id']")
    load(home, "1,1,1", "2,1,x")
    assert "no row for id=2" in load(home, "1,1,1", "3,1,1").message
    assert (unresolved_ids(home), len(home.dlq())) == ([1], 1)
    load(home, "1,1,1", "2,1,2")
    assert (unresolved_ids(home), home.dlq()) == ([], [])
    home.undo(3)
    assert (unresolved_ids(home), len(home.dlq())) == ([1], 1)


def test_replace_by_cannot_cover_a_file_that_could_not_be_read(home):
    declare(home, "append=True, replace_by=['id']")
    home.load("id,seq\n1,1\n")
    assert "nothing shows" in load(home, "2,1,1").message
    assert unresolved_ids(home) == [1]


def test_events_under_a_fixed_name_resolve_only_a_file_whose_events_they_repeat(home):
    declare(home, CHANGES)
    load(home, "1,1,1")
    load(home, "1,2,1", "x,2,1")
    load(home, "1,3,1")
    assert (unresolved_ids(home), len(home.dlq())) == ([2], 1)
    load(home, "1,2,1", "2,2,1")
    assert (unresolved_ids(home), home.dlq()) == ([], [])


@pytest.mark.parametrize(
    ("options", "words"), [("", "no row for id=2"), (CHANGES, "no row for id=2 seq=1"), ("append=True", "not compared")]
)
def test_a_resend_resolves_a_rejection_and_says_what_it_does_not_cover(home, options, words):
    declare(home, options)
    load(home, "1,1,1", "2,1,x")
    assert words in load(home, "1,1,1", "3,1,1").message
    assert unresolved_ids(home) == []
