import gzip
import json

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.dlq.exports import write_export
from platform_assets.services.sources import sources_of
from platform_assets_tests.ingestion.cdc.events import (
    DECIMAL,
    PLACEHOLDER,
    declare,
    event,
    lines,
    mysql,
    postgresql,
    unscaled,
    with_schema,
)


def row(id_, name):
    return {"id": id_, "name": name}


def load(home, *messages, name="t.jsonl"):
    return home.load(lines(*messages), name)


STORY = [
    None,
    event("r", 10, row(1, "Ana")),
    event("r", 10, row(2, "Bia")),
    event("u", 20, row(1, "Ann")),
    event("d", 30, before=row(2, "")),
    {"schema": None, "payload": None},
    event("c", 30, row(3, "Bia")),
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", lines(*STORY)),
        ("t.json", lines(*STORY)),
        ("t.txt", lines(*reversed(STORY))),
        ("t.json", json.dumps(STORY, indent=1)),
        ("t.jsonl.gz", gzip.compress(lines(*STORY).encode(), mtime=0)),
    ],
    ids=["lines", "lines named json", "backwards", "array", "gzip"],
)
def test_a_snapshot_an_update_and_a_changed_key_give_the_table(home, name, content):
    declare(home)
    assert "2 tombstones" in home.load(content, name).message
    assert home.rows() == ["1|Ann", "3|Bia"]


def test_a_file_of_one_envelope_is_not_taken_for_a_wrapper(home):
    declare(home)
    load(home, with_schema(event("c", 1, row(1, "Ana"))), name="t.json")
    assert home.rows() == ["1|Ana"]


@pytest.mark.parametrize("options", ["", "lineage_columns=True"])
def test_an_update_of_the_grain_removes_the_former_key(home, options):
    declare(home, options=options)
    load(home, event("c", 1, row(1, "Ana")), event("c", 2, row(5, "Eva")))
    moves = [event("u", 3, row(2, "Ana"), before=row(1, "Ana")), event("u", 4, row(3, "Ana"), before=row(2, "Ana"))]
    moved = load(home, *moves, event("u", 5, row(5, "Eve"), before=row(None, None)), name="t2.jsonl")
    assert home.rows(columns="id, name") == ["3|Ana", "5|Eve"]
    home.undo(moved.load_id)
    assert home.rows(columns="id, name") == ["1|Ana", "5|Eva"]


def test_a_row_stays_when_the_model_reads_both_of_its_keys_as_one(home):
    declare(home, "id: Annotated[str, StringConstraints(to_lower=True)]; name: str")
    load(home, event("u", 3, row("a", "Ana"), before=row("A", "Ana")))
    assert home.rows() == ["a|Ana"]


EARLIER_AND_LATER = {
    "lsn by number": (("u", postgresql(99)), ("u", postgresql(100))),
    "lsn over the clock": (("u", postgresql(1, ts_ms=9)), ("u", postgresql(2, ts_ms=1))),
    "one transaction": (("u", postgresql(5, 90)), ("u", postgresql(6, 90))),
    "a restart that forgot the last commit": (("u", postgresql(50, 40)), ("u", postgresql(60))),
    "a snapshot at the position of a change": (("r", postgresql(7)), ("u", postgresql(7))),
    "a transaction open during the snapshot": (("r", postgresql(100)), ("u", postgresql(90, 110))),
    "a second snapshot": (("u", postgresql(50, 40)), ("r", postgresql(100))),
    "an incremental snapshot": (("u", postgresql(50, 40)), ("r", postgresql(70, 60) | {"lsn": None})),
    "after an incremental snapshot": (("r", postgresql(70, 60) | {"lsn": None}), ("u", postgresql(65, 80))),
    "a snapshot with no position": (("r", mysql(1, 0) | {"file": ""}), ("u", mysql(1, 4))),
    "binlog files by number": (("u", mysql(999_999, 900)), ("u", mysql(1_000_000, 4))),
    "rows of one binlog event": (("u", mysql(1, 4, 9)), ("u", mysql(1, 4, 10))),
    "a snapshot written as creates": (("c", mysql(1, 4, snapshot="true")), ("u", mysql(1, 4))),
}


@pytest.mark.parametrize("case", EARLIER_AND_LATER)
def test_the_later_event_in_the_log_wins_though_it_comes_first(home, case):
    earlier, later = EARLIER_AND_LATER[case]
    declare(home)
    load(home, event(*later, row(1, "later")), event(*earlier, row(1, "earlier")))
    assert home.rows() == ["1|later"]


def test_messages_that_change_no_row_are_counted(home):
    declare(home)
    others = [
        {"ts_ms": 5},
        {"status": "BEGIN", "id": "7:10", "event_count": None, "data_collections": None},
        {"payload": {"source": mysql(1, 4), "ddl": "ALTER TABLE t ADD c int", "tableChanges": []}},
        {"op": "m", "source": postgresql(4, table=""), "message": {"prefix": "a", "content": "Yg=="}},
    ]
    loaded = load(home, *others, event("c", 1, row(1, "Ana") | {"extra": 1}))
    assert "1 heartbeat, 1 transaction marker, 1 schema change, 1 logical decoding message" in loaded.message
    assert '"extra"' in loaded.message
    assert (loaded.rows_read, home.rows()) == (1, ["1|Ana"])


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (event("t", 2), "truncate"),
        ({"source": mysql(1, 4), "ddl": "/* app */ TRUNCATE TABLE t"}, "truncate"),
        (event("x", 2, row(2, "Bia")), 'op "x"'),
        (event("c", postgresql(2, connector="oracle"), row(2, "Bia")), '"oracle"'),
        (event("c", postgresql(2, table="u"), row(2, "Bia")), '"shop.public.u"'),
        (event("c", postgresql(None), row(2, "Bia")), "source.lsn"),
        (event("u", 2, row(2, "Bia") | {"_fivetran_deleted": True}), "after._fivetran_deleted"),
        (row(2, "Bia") | {"__deleted": "false"}, "flattened"),
        (event("u", 2, row(2, "Bia"), before=row("one", "Bia")), "changes the grain"),
    ],
)
def test_what_no_table_can_follow_rejects_the_file_by_name(home, message, words):
    declare(home, options="validation_error_threshold=1")
    rejected = load(home, event("c", 1, row(1, "Ana")), message)
    assert (rejected.status, home.rows()) == ("rejected", [])
    assert "line 2" in rejected.message
    assert words in rejected.message


def test_a_missing_column_rejects_the_file_but_deletes_need_only_the_key(home):
    declare(home)
    assert '1 column missing: "name"' in load(home, event("c", 1, {"id": 1})).message
    assert load(home, event("d", 2, before={"id": 1}), name="t2.jsonl").status == "loaded"


def test_columns_may_have_the_names_of_the_envelopes_own(home):
    declare(home, "id: int; deleted: bool; position: int; op: str")
    load(home, event("c", 1, {"id": 1, "deleted": True, "position": 3, "op": "d"}), event("d", 2, before={"id": 2}))
    assert home.rows() == ["1|True|3|d"]


def test_a_value_that_is_left_out_comes_from_the_earlier_event_or_from_before(home):
    declare(home, "id: int; name: str; n: int")
    load(
        home,
        event("u", 2, row(1, PLACEHOLDER) | {"n": 2}),
        event("u", 3, row(2, PLACEHOLDER) | {"n": 2}, row(2, "Bia")),
    )
    assert home.rows() == ["2|Bia|2"]
    load(home, event("c", 1, row(1, "Ana") | {"n": 1}), name="t2.jsonl")
    assert home.rows() == ["1|Ana|2", "2|Bia|2"]


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_bad_events_are_corrected_in_an_export_and_keep_their_place(home, form):
    declare(home, "id: int; name: str = Field(max_length=5); amount: Money", "validation_error_threshold=1")

    def message(op, lsn, id_, name, cents=150):
        after = row(id_, name) | {"amount": unscaled(cents)}
        return with_schema(event(op, lsn, after), amount={"name": DECIMAL, "parameters": {"scale": "2"}})

    bad = [message("u", 20, 1, "Too long"), message("u", 21, 2, "Too long", 275), message("c", 22, 3, PLACEHOLDER)]
    load(home, message("u", 30, 1, "Newer"), message("c", 10, 2, "Older"), name="t2.jsonl")
    home.load(lines(*bad, event("d", 23)) + "{oops\n" + lines(message("c", 1, 4, "Gone")), "t.jsonl")
    assert home.dlq_lines() == [1, 2, 3, 4, 5]
    assert ["REPLICA IDENTITY" in each.causes for each in home.dlq()] == [False, False, True, True, False]
    corrected = home.dlq()[:4]
    for each, cells in zip(corrected, [{"name": "Fixed"}] * 3 + [{"id": "4"}], strict=True):
        each.resend_data.update(cells, _dlq_clear_when_checked="")
    source = next(each for each in sources_of(home.project) if each.table_name == "t")
    export = write_export(source, corrected, home.root, form)
    home.load(export.read_bytes(), export.name)
    assert home.rows() == ["1|Newer|1.50", "2|Fixed|2.75", "3|Fixed|1.50"]
    assert home.dlq_lines() == [5]


@pytest.mark.parametrize(
    ("kind", "arguments", "words"),
    [
        ("CSVSource", "", "use a JSONSource"),
        ("JSONSource", "types={'total': 'Date'}", "types names total"),
        ("JSONSource", "types={'day': 'days'}", "MicroTimestamp"),
    ],
)
def test_a_source_that_cannot_work_is_refused(home, kind, arguments, words):
    home.source(options=f"changes=Debezium({arguments})", kind=kind)
    with pytest.raises(ConfigError, match=words):
        sources_of(home.project)
