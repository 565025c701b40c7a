"""In every write mode, after any loads and undos, the table is what a plain model gives, and so is the lake's SQL."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from platform_assets_tests.home import Home
from platform_assets_tests.modes import (
    DECODED,
    MODES,
    as_text,
    declare,
    diagnoses,
    exported,
    lake_rows,
    resend,
    table_rows,
)

BAD = "bad"

row = st.tuples(st.sampled_from("UUD"), st.integers(1, 3), st.sampled_from([1, 1, 2, BAD]), st.integers(1, 2))
files = st.lists(st.tuples(st.sampled_from(["t_a.csv", "t_b.csv"]), st.lists(row, max_size=4)), min_size=3, max_size=4)


def expected(mode, loads):
    """Each row, with the load that last changed it. `loads` are (id, name, rows), oldest first."""
    if mode == "append":
        latest = {name: (load_id, rows) for load_id, name, rows in loads}
        return [(*row[1:], load_id) for load_id, rows in latest.values() for row in rows if row[2] != BAD]
    table, highest = {}, {}
    for load_id, _, rows in loads:
        good = [row for row in rows if row[2] != BAD or (mode == "changes" and row[0] == "D")]
        if mode == "replace_by":
            table |= {id_: [(*row[1:], load_id) for row in good if row[1] == id_] for _, id_, _, _ in good}
            continue
        for event in good:
            if mode != "changes" or event[3] >= highest.get(event[1], event)[3]:
                highest[event[1]] = event
        if mode == "full_replacement":
            highest = {id_: event for id_, event in highest.items() if id_ in {row[1] for row in rows}}
        live = {id_: event[1:] for id_, event in highest.items() if (mode, event[0]) != ("changes", "D")}
        table = {
            id_: table[id_] if id_ in table and table[id_][0][:3] == values else [(*values, load_id)]
            for id_, values in live.items()
        }
    return [row for rows in table.values() for row in rows]


def text_of(mode, rows):
    if mode == "changes":
        return "Op,id,n,seq\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    return "id,n,seq\n" + "".join(",".join(map(str, row[1:])) + "\n" for row in rows)


@pytest.mark.parametrize("mode", MODES)
@settings(max_examples=8)
@given(sent=files, lineage=st.booleans(), data=st.data())
def test_the_table_and_the_lake_agree_with_a_plain_model(tmp_path_factory, mode, sent, lineage, data):
    home = Home(tmp_path_factory.mktemp(mode))
    declare(home, mode, f"lineage_columns={lineage}")
    columns, width = ("id, n, seq, _source_load_id", 4) if lineage else ("*", 3)

    def check(loads):
        assert table_rows(home, columns) == as_text(row[:width] for row in expected(mode, loads))
        assert lake_rows(home) == table_rows(home)

    loads = []
    for name, rows in sent:
        if mode in ("merge", "full_replacement"):
            rows = list({row[1]: row for row in rows}.values())
        loads.append((home.load(text_of(mode, rows), name, force=True).load_id, name, rows))
    check(loads)
    then, ids = table_rows(home), [load[0] for load in loads]
    for undone in data.draw(st.lists(st.sampled_from(ids), unique=True, min_size=1, max_size=2)):
        home.undo(undone)
        loads = [load for load in loads if load[0] != undone]
        check(loads)
    assert lake_rows(home, ids) == then
    if home.dlq():
        assert resend(home, exported(home, n="7")).status == "loaded"
        assert (lake_rows(home), home.dlq()) == (table_rows(home), [])
    assert diagnoses(home) + diagnoses(home, "warning") == []


UNCHANGED = "unchanged"
decoded = st.tuples(st.integers(1, 2), st.sampled_from(["a", "b", "", UNCHANGED, UNCHANGED, "delete"]))


@settings(max_examples=12)
@given(log=st.lists(decoded, min_size=3, max_size=8), lineage=st.booleans(), data=st.data())
def test_unchanged_values_are_the_same_whatever_the_order_and_split(tmp_path_factory, log, lineage, data):
    home = Home(tmp_path_factory.mktemp("decoded"))
    home.source(
        "id: int; n: int; body: str | None", f"{DECODED['options']}, lineage_columns={lineage}", above=DECODED["above"]
    )
    events = data.draw(st.permutations([(position, *event) for position, event in enumerate(log)]))
    parts = [part for part in (events[0::3], events[1::3], events[2::3]) if part]
    for part in parts:
        lines = [
            f"{id_},{position},{body},{body == 'delete'},{position:04},{'body' if body == UNCHANGED else ''}\n"
            for position, id_, body in part
        ]
        assert home.load("id,n,body,_deleted,_position,_unchanged\n" + "".join(lines)).status == "loaded"

    def applied_in_order(events):
        table = {}
        for position, id_, body in sorted(events):
            if body == "delete":
                table.pop(id_, None)
            elif body != UNCHANGED:
                table[id_] = (id_, position, body or None)
            elif id_ in table:
                table[id_] = (id_, position, table[id_][2])
        return as_text(table.values())

    assert table_rows(home, "id, n, body") == applied_in_order(events)
    home.undo(1)
    assert table_rows(home, "id, n, body") == applied_in_order(event for part in parts[1:] for event in part)
    assert (lake_rows(home), diagnoses(home)) == (table_rows(home), [])
