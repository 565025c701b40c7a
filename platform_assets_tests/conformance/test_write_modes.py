"""Each write mode on each warehouse: a dry run, an audit, a correction, undo and the doctor's comparison."""

import pytest

from platform_assets.core.wording import counted
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.load.dry_run import preview_file
from platform_assets.services.files.previews import preview_undo
from platform_assets_tests.modes import declare, diagnoses, exported, resend, source_of, table_rows

FIELDS = "id: str; n: int; seq: int; at: AwareDatetime | None; tags: list[int] | None; amount: Money | None"
HEADER = "Op,id,n,seq,at,tags,amount\n"
REST = ",2026-01-09T08:00:00.5+01:00,[1],1.50\n"
AUDIT = "audit_query='select case when min(n) > 0 then 1 end as positive from {table}'"
FIRST = HEADER + f"I,a,1,1{REST}I,A,1,1,,,\nI,b,1,1{REST}"
SECOND = HEADER + f"U,a,1,1{REST}D,A,2,2{REST}U,c,x,2{REST}"
# The second load's counts, then the table after it and its correction, as id, n and the load of each row's lineage.
AFTER = {
    "merge": ((0, 1, 0), ["A|2|2", "a|1|1", "b|1|1", "c|3|4"]),
    "full_replacement": ((0, 1, 1), ["A|2|2", "a|1|1", "c|3|4"]),
    "append": ((2, 0, 3), ["A|2|2", "a|1|2", "c|3|4"]),
    "replace_by": ((2, 0, 2), ["A|2|2", "a|1|2", "b|1|1", "c|3|4"]),
    "changes": ((0, 0, 1), ["a|1|1", "b|1|1", "c|3|4"]),
}


def counts(load):
    return load.inserted, load.updated, load.deleted


@pytest.mark.parametrize("mode", AFTER)
def test_a_mode_works_from_first_load_to_undo(home, mode):
    second = SECOND if mode == "changes" else SECOND.replace("D,A", "U,A")  # The others refuse a delete.
    declare(home, mode, fields=FIELDS)
    home.load(FIRST)
    declare(home, mode, f"lineage_columns=True, {AUDIT}", FIELDS)
    with home.stores() as stores:
        tried = preview_file(
            stores.warehouse, stores.lake, source_of(home), incoming.named([home.write("t.csv", second)])[0]
        )
    assert (tried.status, tried.deleted) == ("loaded", AFTER[mode][0][2])
    assert counts(home.load(second)) == AFTER[mode][0]
    assert "failed its audit" in resend(home, exported(home, n="0")).message
    resend(home, exported(home, n="3"))
    assert table_rows(home, "id, n, _source_load_id") == AFTER[mode][1]
    assert diagnoses(home, "ok")
    home.undo(4)
    effects = preview_undo(home.project, 2).effects
    assert len(effects.samples.changed) == effects.changed_back
    assert f"{counted(effects.restored, 'row')} restored, {effects.deleted} deleted" in home.undo(2).message
    assert table_rows(home, "id, n, _source_load_id") == ["A|1|1", "a|1|1", "b|1|1"]
    assert diagnoses(home, "ok")


def test_doctor_tells_rows_with_no_key_apart_by_the_end_of_a_long_text(home):
    declare(home, "append", fields="text: str")
    long = "x" * 2000
    home.load(f"text\n{long}a\n{long}a\nb\n")
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute(f"update t set {session.quote('text')} = ? where {session.quote('text')} <> 'b'", [f"{long}a "])
    assert "2 missing, 0 changed, 2 extra" in diagnoses(home)[0]


def test_an_emptied_table_loses_its_key_when_the_source_comes_to_append(home):
    declare(home, "merge")
    home.undo(home.load("id,n,seq\n1,1,1\n").load_id)
    declare(home, "append")
    assert (home.load("id,n,seq\n1,1,1\n1,1,1\n").inserted, home.rows()) == (2, ["1|1|1", "1|1|1"])
