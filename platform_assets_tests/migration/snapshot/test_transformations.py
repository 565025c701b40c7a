"""Changes that are made on purpose are checked on every row: declared ones, and ones that are detected."""

import pytest

from platform_assets.core.errors import ConfigError

SOURCE = """create table t (id int primary key, given text, middle text, family text, place text, cents int, qty int, mail text);
    insert into t select range, 'G' || range, if(range % 2 = 0, '', 'M'), 'F' || range, 'C' || range || ', PT', range * 7 + 1,
        range % 5 + 2, 'u' || range || '@example.com' from range(300)"""
FULL_NAME = "concat_ws(' ', given, nullif(middle, ''), family) as full_name"
# What the target has in place of some columns, and how that is declared.
KINDS = {
    "merge": (
        "given, middle, family",
        FULL_NAME,
        "target_columns: [full_name], sql_expression: \"TRIM(CONCAT_WS(' ', given, NULLIF(middle,''), family))\"",
    ),
    "split": (
        "place",
        "split_part(place, ', ', 1) as city, 'PT' as country",
        "target_columns: [city, country], separator: ', '",
    ),
    "rename": ("mail", "mail as email", "target_columns: [email]"),
    "computed": ("cents, qty", "cents * qty as total", "target_columns: [total], sql_expression: cents * qty"),
    "unit_conversion": ("cents", "(cents * 0.01)::decimal(9, 2) as euros", "target_columns: [euros], factor: 0.01"),
}
BROKEN = {
    "merge": "full_name = 'x'",
    "split": "country = 'ES'",
    "rename": "email = 'x'",
    "computed": "total = 0",
    "unit_conversion": "euros = euros + 0.01",
}


@pytest.fixture
def move(between):
    return between("duckdb", "duckdb")


def transformed(move, gone, added, config):
    move.fill(
        SOURCE,
        f"create or replace table t as select * exclude ({gone}), {added} from t; alter table t add primary key (id)",
    )
    move.configure(f"tables: [{{name: t, pk: id}}]\n{config}")


def declare(move, kind, more=""):
    gone, added, rest = KINDS[kind]
    transformed(
        move,
        gone,
        added,
        f"column_transformations: [{{id: it, type: {kind}, table: t, source_columns: [{gone}], {rest}{more}}}]",
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_declared_transformation_passes_and_one_wrong_row_does_not(move, kind):
    declare(move, kind)
    assert (move.differences(), move.last.status, "transformation it gives" in str(move.report)) == ([], "PASS", True)
    move.target.run(f"update t set {BROKEN[kind]} where id = 299")
    assert ([each[:2] for each in move.differences()], move.last.exit_code) == ([("changed", "299")], 2)


def test_a_split_may_have_an_expression_for_each_part(move):
    parts = """["split_part(place, ', ', 1)", "split_part(place, ', ', 2)"]"""
    declare(move, "split", f", sql_expression: {parts}")
    move.target.run("update t set country = 'ES' where id = 5")
    assert move.differences() == [("changed", "5", "country", "PT", "ES")]


@pytest.mark.parametrize(("rows", "code"), [(3, 0), (4, 2)])
def test_a_tolerance_is_a_share_of_rows_and_those_are_still_listed(move, rows, code):
    declare(move, "merge", ", tolerance_pct: 1")
    move.target.run(f"update t set full_name = 'someone else' where id < {rows}")
    assert (len(move.differences()), move.last.exit_code, "within its tolerance_pct" in str(move.report)) == (
        rows,
        code,
        not code,
    )


def test_for_a_unit_it_is_how_far_each_value_may_be_off(move):
    declare(move, "unit_conversion", ", tolerance_pct: 0.1")
    move.target.run("update t set euros = euros + 0.01 where id in (1, 299)")
    assert move.differences() == [("changed", "1", "euros", "0.08", "0.09")]
    move.target.run("update t set euros = 0.08 where id = 1")
    assert (move.differences(), "In 1 row it is only within" in str(move.report)) == ([], True)


def test_a_transformation_reads_documents_too(between):
    move = between("mongodb", "postgresql")
    move.source.insert(
        "t", [{"_id": 1, "name": {"first": "Ana", "last": "Lima"}}, {"_id": 2, "name": {"first": "Rui"}}]
    )
    move.target.run("create table t (id int primary key, who text); insert into t values (1, 'Ana Lima'), (2, 'Rui S')")
    declared = "{id: who, type: merge, table: t, source_columns: [name.first, name.last], target_columns: [who]}"
    move.configure(f"tables: [{{name: t, pk: id}}]\ncolumn_transformations: [{declared}]")
    assert (move.differences(), move.findings("columns_present")) == ([("changed", "2", "who", "Rui", "Rui S")], [])


@pytest.mark.parametrize(
    ("expression", "message"),
    [("cents * qtty", "uses qtty"), ("sum(cents)", "one row only"), ("nope(cents)", "cannot be computed")],
)
def test_a_wrong_expression_is_named(move, expression, message):
    declare(move, "computed")
    move.config.write_text(move.config.read_text().replace("cents * qty", expression))
    with pytest.raises(ConfigError, match=message):
        move.validate()


def test_detection_proposes_from_a_sample_and_proves_on_the_whole_table(move):
    added = ", ".join(KINDS[kind][1] for kind in KINDS)
    transformed(
        move,
        "given, middle, family, place, mail, cents",
        added,
        "transformation_auto_detection: {enabled: true, sample_size: 20}",
    )
    assert (move.differences(), move.last.exit_code) == ([], 0)
    messages = [each.message for each in move.last.findings]
    assert (sorted(each.split()[4] for each in messages), all("holds on every row" in each for each in messages)) == (
        sorted(KINDS),
        True,
    )
    move.target.run("update t set full_name = 'x' where id = 299")
    assert (len(move.differences()), move.last.exit_code, "does not hold on every row" in str(move.report)) == (
        1,
        2,
        True,
    )


def test_detection_excuses_neither_a_wrong_unit_nor_an_unrelated_column(move):
    transformed(
        move,
        "cents, mail",
        "cents * 100 as cents, md5(mail) as token",
        "transformation_auto_detection: {enabled: true}",
    )
    assert len(move.differences()) == 300
    assert move.findings("columns_present") == [
        ("columns_present", "HIGH", "mail"),
        ("columns_present", "MEDIUM", "token"),
    ]


@pytest.mark.parametrize(("tolerance", "code"), [(0, 2), (50, 0)])
def test_a_table_merge_is_checked_row_by_row(move, tolerance, code):
    move.fill(
        """create table orders (order_id int, note text); insert into orders values (1, 'a'), (2, 'b'), (3, 'no lines');
        create table lines (order_id int, line int, note text); insert into lines values (1, 1, 'x'), (1, 2, 'y'), (2, 1, 'z')""",
        """create table details as select order_id, orders.note, line, lines.note as lines_note from orders left join lines using (order_id);
        drop table orders; drop table lines""",
    )
    merge = f"{{id: wide, type: table_merge, source_tables: [orders, lines], target_table: details, join_key: order_id, tolerance_pct: {tolerance}}}"
    move.configure(f"tables: [{{name: orders}}]\ntable_transformations: [{merge}]")
    assert (move.validate().status, move.last.tables["details"].differences) == ("PASS", 0)
    move.target.run("delete from details where line is null")
    assert (move.validate(force=True).exit_code, move.last.tables["details"].differences) == (code, 1)


@pytest.mark.parametrize(("kind", "dropped"), [("computed", "total"), ("split", "country")])
def test_a_column_that_a_transformation_should_give_must_be_there(move, kind, dropped):
    declare(move, kind)
    move.target.run(f"alter table t drop column {dropped}")
    move.validate()
    assert ("columns_present", "HIGH", dropped) in move.findings()


def test_a_source_column_is_carried_over_only_if_the_expression_reads_it(move):
    declare(move, "computed")
    move.target.run("update t set total = 2 * (id * 7 + 1)")
    move.config.write_text(move.config.read_text().replace("cents * qty", "cents * 2"))
    move.validate()
    assert move.findings() == [("columns_present", "HIGH", "qty")]
