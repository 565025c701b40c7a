"""Declaring a write mode, changing it over an existing table, lineage columns, and the lake's rows across changes."""

import duckdb
import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.load import log_schema
from platform_assets.ingestion.load.replay.current_rows import row_rules
from platform_assets.services.sources import sources_of
from platform_assets_tests.home import Home
from platform_assets_tests.modes import DMS, MODES, declare, diagnoses, lake_rows, lake_sql, source_of, table_rows

HEADER = "id,n,seq\n"


@pytest.mark.parametrize(
    ("options", "grain", "message"),
    [
        ("", [], "or set append=True"),
        ("append=True", ["id"], "appended rows have none"),
        ("replace_by=['id']", ["id"], "replace_by: this needs append=True"),
        ("same_name='append'", ["id"], "same_name: this needs append=True"),
        ("append=True, replace_by=['day']", [], "replace_by: the model has no field day"),
        (f"full_replacement=True, {DMS}", ["id"], "different write modes"),
        ("changes=Changes(order_by='_ab_cdc_lsn')", ["id"], 'ab_cdc_lsn: int = Field.alias="_ab_cdc_lsn"'),
        ("changes=Changes(order_by='id')", ["id"], "order_by is part of the grain"),
    ],
)
def test_options_that_do_not_go_together_are_refused(home, options, grain, message):
    home.source("id: int; seq: int", options, grain=grain)
    with pytest.raises(ConfigError, match=message):
        sources_of(home.project)


@pytest.mark.parametrize(
    ("before", "after"), [("merge", "append"), ("append", "changes"), ("append", "replace_by"), ("changes", "merge")]
)
def test_another_mode_is_refused_until_no_load_is_active(home, before, after):
    declare(home, before)
    home.load(HEADER + "1,1,1\n", "t1.csv")
    declare(home, after)
    home.drop(HEADER + "1,2,2\n", "t2.csv")
    assert f"written as {before}" in home.ingest().errors[0]
    with pytest.raises(ConfigError, match=f"written as {before}"):
        lake_sql(home)
    assert (home.rows(), diagnoses(home)) == (["1|1|1"], [])
    home.undo(1)
    assert (home.ingest().errors, home.rows()) == ([], ["1|2|2"])


def test_a_merged_table_can_go_on_as_changes_and_back_by_undo(home):
    declare(home, "merge")
    home.load(HEADER + "1,1,9\n2,1,1\n")
    home.load(HEADER + "1,2,5\n")
    declare(home, "changes")
    assert "rebuilt from its earlier loads" in home.load("Op,id,seq\nD,2,2\n").message
    assert home.rows() == lake_rows(home) == ["1|1|9"]
    home.undo(3)
    assert (home.rows(), diagnoses(home)) == (["1|2|5", "2|1|1"], [])


@pytest.mark.parametrize("mode", MODES)
def test_lineage_is_filled_in_for_an_existing_table_and_is_not_dropped_in_silence(home, mode):
    declare(home, mode)
    first = home.load(HEADER + "1,1,1\n", "t1.csv")
    declare(home, mode, "lineage_columns=True")
    unchanged = "" if mode in ("append", "replace_by") else "1,1,1\n"
    second = home.load(HEADER + unchanged + "2,1,1\n", "t2.csv")
    assert home.rows() == [f"1|1|1|t1.csv|1|{first.started_at}", f"2|1|1|t2.csv|2|{second.started_at}"]
    assert (second.inserted, second.updated, lake_rows(home)) == (1, 0, home.rows())
    declare(home, mode)
    home.drop(HEADER + "3,1,1\n", "t3.csv")
    assert "lineage columns, which would go stale" in home.ingest().errors[0]


def test_the_lake_has_the_models_types_with_no_load_and_across_widened_and_added_fields(tmp_path):
    home = Home(tmp_path / "id=7")  # A folder that looks like a partition.
    home.source("id: int; at: date; n: int")
    home.load("id,at,n\n1,2026-01-09,1\n")
    home.source("id: int; at: datetime; n: str; paid: AwareDatetime | None; tags: list[int] | None; t: time | None")
    home.load("id,at,n,paid,tags,t\n2,2026-01-09 08:00,x,2026-01-09T08:00+01:00,[1],08:30\n")
    types = ["BIGINT", "TIMESTAMP", "VARCHAR", "TIMESTAMP WITH TIME ZONE", "VARCHAR", "TIME", "BIGINT", "BIGINT"]
    with duckdb.connect() as connection:
        for load_ids in ([], [1], [1, 2]):
            rows = connection.sql(lake_sql(home, load_ids))
            assert (list(map(str, rows.types)), len(rows)) == (types, len(load_ids))
    columns = 'id, "at", n, epoch(paid), tags, t'
    assert lake_rows(home, columns=columns) == table_rows(home, columns)


@pytest.mark.parametrize(("field", "message"), [("m: Decimal", "may be its new name"), ("n: Money", "not every such")])
def test_the_lake_refuses_a_column_that_it_would_empty_or_round(home, field, message):
    home.source("id: int; n: Decimal")
    home.load("id,n\n1,1.005\n")
    home.source(f"id: int; {field}")
    with pytest.raises(ConfigError, match=message):
        lake_sql(home)


@pytest.mark.parametrize("mode", MODES)
def test_fields_may_have_the_names_of_the_sqls_own_aliases(home, mode):
    names = ["b", "e", "k", "l", "o", "r", "s", "t", "v", "filename", "versions", "order"]
    declare(home, mode, "lineage_columns=True", "id: int; n: int; seq: int; " + ": int; ".join(names) + ": int")
    header, rest = f"id,n,seq,{','.join(names)}\n", ",0" * len(names) + "\n"
    for rows in (f"1,1,1{rest}2,2,1{rest}", f"1,2,2{rest}2,x,2{rest}", f"1,3,3{rest}"):
        home.load(header + rows)
    home.undo(3)
    assert "1|2|2" in table_rows(home, "id, n, seq")
    assert (lake_rows(home), diagnoses(home)) == (table_rows(home), [])


def test_stored_rules_keep_their_form(home):
    home.source("id: int; amount: Money; seq: int", f"{DMS}, validation_error_threshold=0.5")
    assert row_rules(source_of(home)) == {
        "format": 1,
        "mode": "changes",
        "order_by": ["seq"],
        "deletes": True,
        "grain": ["id"],
        "columns": [["id", "integer"], ["amount", "decimal", 18, 2], ["seq", "integer"]],
    }


def test_only_a_load_that_earlier_releases_would_misread_raises_the_logs_format(home):
    declare(home, "merge")
    home.load(HEADER + "1,1,1\n")
    declare(home, "changes")
    home.load(HEADER + "1,1,2\n")
    assert [load.format_version for load in home.log()] == [1, log_schema.FORMAT]
