"""Full replacement, a changed model, and undo's limits."""

import pytest

from platform_assets.core.errors import ConfigError


def ids(*rows):
    return "id,n\n" + "".join(f"{row},1\n" if isinstance(row, int) else f"{row}\n" for row in rows)


@pytest.fixture
def replaced(home):
    home.source("id: int; n: int", "full_replacement=True, validation_error_threshold=0.5")
    home.load(ids(1, 2, 3, 4))
    return home


def test_a_replacement_deletes_missing_rows_and_can_go_back_to_an_earlier_state(replaced):
    assert (replaced.load(ids(1, 2, 5)).deleted, replaced.rows(columns="id")) == (2, ["1", "2", "5"])
    assert [replaced.load(ids(1, 2, 3, 4)).status for _ in range(2)] == ["loaded", "duplicate"]


@pytest.mark.parametrize("text", [ids(1), ids()])
def test_a_mass_deletion_is_rejected(replaced, text):
    assert "max_delete_share allows 50%" in replaced.load(text).message
    assert len(replaced.rows()) == 4


def test_a_row_that_went_to_the_dlq_is_not_missing(replaced):
    replaced.load(ids(1, 2, "3,bad"))
    assert replaced.rows(columns="id") == ["1", "2", "3"]
    replaced.load(ids(1, 2))
    assert (replaced.rows(columns="id"), replaced.dlq()) == (["1", "2"], [])


@pytest.mark.parametrize("row", ["three,1", "9,3,1"])
def test_nothing_is_deleted_while_a_bad_row_could_be_any_row(replaced, row):
    assert "Nothing was deleted" in replaced.load(ids(1, 2, row)).message
    assert len(replaced.rows()) == 4


def test_a_repeated_grain_counts_bad_rows_too(replaced):
    assert 'id "1" is on lines 2, 4' in replaced.load(ids(1, 2, "1,bad")).message


def test_a_new_field_adds_its_column_and_undo_still_works(home):
    home.source("id: int; n: int")
    home.load(ids(1, 2))
    home.source("id: int; n: int; note: str")
    load = home.load("id,n,note\n2,5,new\n")
    assert (load.message, home.rows()) == ("Column note was added, as VARCHAR.", ["1|1|NULL", "2|5|new"])
    home.undo(load.load_id)
    assert home.rows() == ["1|1|NULL", "2|1|NULL"]


@pytest.mark.parametrize(
    ("field", "text", "rows"),
    [
        ("int | None", "", ["1|1", "2|NULL"]),
        ("str", "x", ["1|1", "2|x"]),
        ("Decimal", "0.5", ["1|1.000000000", "2|0.500000000"]),
    ],
)
def test_a_change_that_keeps_every_value_is_made(home, field, text, rows):
    home.source("id: int; n: int")
    home.load(ids(1))
    home.source(f"id: int; n: {field}")
    assert "was widened" in home.load(ids(f"2,{text}")).message
    assert home.rows() == rows


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"fields": "id: int"}, "no longer has the field n"),
        ({"fields": "id: int; n: int"}, "not every such value fits BIGINT"),
        ({"fields": "id: int; n: condecimal(max_digits=18, decimal_places=1)"}, "fits DECIMAL(18,1)"),
        ({"fields": "id: int; n: Money", "grain": ["n"]}, "the grain is now n"),
    ],
)
def test_a_change_that_would_lose_data_is_refused_with_the_way_forward(home, change, expected):
    home.source("id: int; n: Money")
    home.load(ids("1,1.25"))
    home.source(**change)
    home.drop(ids(2))
    (error,) = home.ingest().errors
    assert expected in error
    assert "new table_name" in error
    assert (home.rows(), home.names("inbox")) == (["1|1.25"], ["t.csv"])


def test_a_model_may_change_freely_while_no_load_is_active(home):
    home.source("id: int; n: Money", "audit_query='select count(*) from t'")
    assert home.load(ids(1)).status == "rejected"
    home.source("id: str")
    home.undo(home.load(ids(1)).load_id)
    home.source("id: int; n: bool")
    assert (home.load(ids(1)).status, home.rows()) == ("loaded", ["1|True"])


def test_an_empty_table_that_someone_else_made_is_never_dropped(home):
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("create table t (id bigint, n bigint check (n < 5), theirs varchar)")
    home.source("id: int; n: int")
    home.drop(ids(1))
    assert "no longer has the field theirs" in home.ingest().errors[0]


def test_a_value_that_breaks_the_audit_rejects_its_file_and_blocks_no_other(home):
    home.source("id: int; n: str", "audit_query='select min(n::int) from {table}'")
    assert [home.load(ids(row)).status for row in ("1,x", 1)] == ["rejected", "loaded"]


def test_undo_refuses_a_table_with_rows_that_came_from_elsewhere(home):
    home.source("id: int; n: int")
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("create table t as select 1::bigint id, 9::bigint n")
    with pytest.raises(ConfigError, match="bronze cannot give back"):
        home.undo(home.load(ids(1)).load_id)
    assert home.log()[0].status == "loaded"


def test_a_bad_row_is_not_deleted_when_a_model_validator_would_have_rewritten_its_grain(home):
    fields = """id: str
    n: int

    @model_validator(mode="after")
    def _upper(self):
        self.id = self.id.upper()
        return self"""
    home.source(fields, "full_replacement=True, validation_error_threshold=0.5")
    home.load(ids("a,1", "b,1"))
    home.load(ids("a,x", "b,2"))
    assert home.rows() == ["A|1", "B|2"]


def test_undo_refuses_to_guess_across_a_renamed_column(home):
    home.source("id: int; n: int | None")
    home.load(ids(1))
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute("alter table t rename column n to m")
    home.source("id: int; m: int | None")
    with pytest.raises(ConfigError, match="may be its new name"):
        home.undo(home.load("id,m\n1,2\n").load_id)
    assert home.rows() == ["1|2"]
