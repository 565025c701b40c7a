"""A source follows one table in one log."""

import pytest

from platform_assets_tests.ingestion.cdc.events import declare, event, lines, mysql

CREATE = event("c", mysql(900, 4), {"id": 1, "name": "Ana"})
OTHERS = [
    ({"table": "u"}, ['"shop.u"', '"shop.t"', "Debezium(tables="]),
    ({"db": "other"}, ['"other.t"', '"shop.t"']),
    ({"file": "b-bin.000002"}, ['"b-bin"', '"binlog"', "new snapshot"]),
    ({"connector": "mariadb"}, ['"mariadb"', '"mysql"', "new snapshot"]),
]


def delete(source):
    return event("d", mysql(901, 4) | source, before={"id": 1})


@pytest.mark.parametrize(("source", "words"), OTHERS)
def test_another_table_or_log_is_rejected_within_a_file_and_against_active_loads(home, source, words):
    declare(home)
    mixed = home.load(lines(CREATE, delete(source)), "t1.jsonl")
    first = home.load(lines(CREATE), "t2.jsonl")
    later = home.load(lines(delete(source)), "t3.jsonl")
    assert (mixed.status, later.status, home.rows()) == ("rejected", "rejected", ["1|Ana"])
    assert all(word in load.message for word in words for load in (mixed, later))
    home.undo(first.load_id)
    assert home.load(lines(delete(source)), "t3.jsonl").status == "loaded"


def test_only_the_listed_tables_count_as_one(home):
    declare(home, debezium="tables=['shop.t', 'shop.u']")
    home.load(lines(CREATE, event("c", mysql(900, 5, table="u"), {"id": 2, "name": "Bia"})), "t1.jsonl")
    assert home.load(lines(delete({"table": "v"})), "t2.jsonl").status == "rejected"
    home.load(lines(delete({"table": "u"})), "t3.jsonl")
    assert home.rows() == ["2|Bia"]
