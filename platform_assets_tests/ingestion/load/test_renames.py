"""A field that is renamed in the model and the table, while bronze keeps its old name."""

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets_tests.ingestion.cdc import events
from platform_assets_tests.modes import MODES, declare, diagnoses, lake_rows, lake_sql

ALIASED = "m: int = Field(validation_alias=AliasChoices('m', 'n'))"


def rename(home):
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("alter table t rename column n to m")


@pytest.mark.parametrize("mode", MODES)
def test_an_alias_reads_the_old_column_as_the_renamed_field(home, mode):
    declare(home, mode)
    home.load("id,n,seq\n1,7,1\n", "t1.csv")
    declare(home, mode, fields="id: int; m: int; seq: int")
    home.drop("id,m,seq\n2,8,1\n", "t2.csv")
    assert 'AliasChoices("NEW", "n")' in home.ingest().errors[0]
    rename(home)
    with pytest.raises(ConfigError, match=r'AliasChoices\("m", "n"\)'):
        lake_sql(home)
    declare(home, mode, fields=f"id: int; {ALIASED}; seq: int")
    assert home.ingest().errors == []
    assert (lake_rows(home), diagnoses(home), diagnoses(home, "warning")) == (home.rows(), [], [])
    home.undo(2)
    assert home.rows() == lake_rows(home) == ["1|7|1"]


def test_a_value_left_unchanged_under_the_old_name_is_kept(home):
    events.declare(home, "id: int; n: str")
    created = events.event("c", 1, {"id": 1, "n": "long"})
    home.load(events.lines(created, events.event("u", 2, {"id": 1, "n": events.PLACEHOLDER})), "t.jsonl")
    rename(home)
    events.declare(home, f"id: int; {ALIASED.replace('int', 'str')}")
    assert lake_rows(home) == ["1|long"]


def test_an_old_name_that_another_field_has_taken_is_refused(home):
    home.source("id: int; n: int")
    home.load("id,n\n1,7\n")
    home.source(f"id: int; {ALIASED}; n: int = Field(alias='Other n')")
    with pytest.raises(ConfigError, match="both a field and an alias"):
        lake_sql(home)
