"""Any config, expression, instruction or connection URL gives a result or a ConfigError."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from platform_assets.core.config.config_file import read_config
from platform_assets.core.config.deployment import Deployment, read_variables
from platform_assets.core.errors import ConfigError
from platform_assets.core.limits import INSTRUCTION_LENGTH
from platform_assets.core.project import Project
from platform_assets.migration.config import loading
from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.config.variables import endpoint_from
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.run.planning import plan
from platform_assets.migration.run.record import Request
from platform_assets.warehouse.connect import warehouse_from_url
from platform_assets_tests.limits.pieces import made_of

YAML = made_of(
    *"[]{}:,-?#|>'\"\n\t ",
    *(
        "a",
        "1",
        ": ",
        "- ",
        "&a ",
        "*a",
        "<<: ",
        "~",
        "~nobody-here/",
        ".nan",
        ".inf",
        "0x_",
        "1:2",
        "=",
        "2026-02-30",
        "---\n",
    ),
    *("!!int ", "!!bool ", "!!float ", "!!set ", "!!map ", "!!omap ", "!!binary ", "!!timestamp ", "!x "),
    *('"\\0"', '"\\ud800"', '"\\UFFFFFFFF"', '"\\ue0009\\ue001"', "\ue0000\ue001", "\0", "${A}", "${B}", "${B:-", "${"),
    most=5,
)
SETTINGS = ["@", "gmv: @", "gmv: {start_date: @}", "gmv: {subsidiaries: [@]}", "gmv: {spark: {conf: @}}", "secrets: @"]
MIGRATION = """
source: {type: sqlite, database: a@}
target: {type: duckdb, database: @b}
tables:
- name: t@
  pk: @
  column_map: @
- {name: order_items}
thresholds:
  null_rate_delta_pct: @
@"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzed")


def assert_done_or_told(work, naming=""):
    told = naming
    try:
        work()
    except ConfigError as error:
        told = str(error)
    assert naming in told
    assert "hunter2" not in told


@settings(max_examples=150)
@given(st.sampled_from(SETTINGS), YAML)
def test_any_settings(folder, place, text):
    (folder / ".env").write_text("A=hunter2")
    (folder / "platform.yaml").write_text(place.replace("@", text), encoding="utf-8")
    assert_done_or_told(lambda: Project.open(folder), "platform.yaml")


@settings(max_examples=150)
@given(st.integers(1, MIGRATION.count("@")), YAML)
def test_any_migration_config(folder, place, text):
    parts = MIGRATION.split("@")
    (path := folder / "m.yml").write_text("".join([*parts[:place], text, *parts[place:]]), encoding="utf-8")
    assert_done_or_told(lambda: loading.load(path, {"A": "hunter2"}).fingerprint)
    assert_done_or_told(lambda: loading.outline(path, {}).by_label, "m.yml")


@given(YAML)
def test_a_variables_value_arrives_as_it_is(folder, value):
    (path := folder / "v.yml").write_text("a: [${A}, 'x${A}']")
    assert read_config(path, {"A": value}) == {"a": [value, f"x{value}"]}


def test_a_variable_in_a_key_is_refused(home):
    with pytest.raises(ConfigError, match="variable in a key"):
        read_config(home.write("v.yml", "column_map: {${A}: b}"), {"A": "a"})


SQL = made_of(
    *"()[],.*+-=;?'\"",
    *(
        "a",
        "t.a",
        "t.*",
        "1",
        "'x'",
        "::",
        "--",
        "/*",
        "@a",
        "->",
        "and",
        "not",
        "in",
        "is null",
        "between",
        "as",
        "int",
    ),
    *("case when", "then", "end", "interval", "over ()", "(select", "from t", "delete", "cast(", "now()", "date_add("),
    *("date_trunc(", "substring(", "json_extract(", "datediff(", "to_char(", "format(", "convert(", "a)", "a, 1)", ")"),
    most=5,
    between=" ",
)
DIALECTS = st.sampled_from(["postgres", "mysql", "tsql", "sqlite", "duckdb"])


@settings(max_examples=250)
@given(SQL, DIALECTS | st.just("no such"), DIALECTS)
def test_any_expression(text, given_in, wanted_in):
    def written():
        expression = Expression(text, given_in, "The rule")
        assert expression.sql(wanted_in, "t", {name: name for name in expression.columns("t")})

    assert_done_or_told(written, "The rule")


@pytest.fixture(scope="module")
def two_tables(folder):
    (path := folder / "plain.yml").write_text(MIGRATION.replace("@", ""))
    return loading.load(path, {})


@given(
    made_of(
        "t",
        "order items",
        "skip",
        "not",
        "only",
        "nulls",
        "everything",
        "rules",
        ".",
        "İ",
        "(",
        "\0",
        "\ud800",
        most=6,
        between=" ",
    )
)
def test_any_instruction_only_narrows_the_run(two_tables, instruction):
    request = Request.model_construct(config="m", instruction=instruction, exclude=["t"])
    with suppress(ConfigError):
        assert plan(two_tables, request, Adviser(None)).tables == ["order_items"]


def test_an_instruction_past_the_limit_is_refused(two_tables):
    with pytest.raises(ConfigError, match="4,000 characters"):
        plan(two_tables, Request(config="m", instruction="." * (INSTRUCTION_LENGTH + 1)), Adviser(None))


URLS = st.tuples(
    st.sampled_from(
        ["", "sqlite://", "duckdb:///", "postgresql://u:hunter2@", "mssql+x://u:hunter2", "password=hunter2 host="]
    ),
    made_of(
        *"/:@?=&;[]{}%#' ~.\0", "localhost", "99999", "%40", "a.sqlite", "~nobody-here", "x" * 300, "\udce9", most=6
    ),
).map("".join)


@settings(max_examples=150)
@given(URLS, st.sampled_from(["", "", "sqlite", "postgres"]))
def test_any_connection_url(folder, url, kind):
    """It is parsed, and nothing is connected to."""
    variables = {"SOURCE_DB_URI": url, "SOURCE_DB_TYPE": kind}
    assert_done_or_told(lambda: endpoint_from("SOURCE", variables, folder)[1].label)
    assert_done_or_told(lambda: read_variables(Deployment, {"DATABASE_URL": url}))


@settings(max_examples=250)
@given(
    st.sampled_from(["postgresql://u:", "mariadb://u:", "mssql://u:", "postgresql:/u:", "other://u:"]),
    made_of(*"/:@?=&[]%# ", "%40", "5432", most=3),
    made_of(*"/:@?=&;[]%#' ,", "127.0.0.1", "99999", "db", "/db", "port=x", "host=a", "\udce9", most=6),
)
def test_any_warehouse_url(start, before_password, rest):
    """A warehouse connects only when it is first used."""
    url = f"{start}{before_password}hunter2@{rest}"
    assert_done_or_told(lambda: warehouse_from_url(url, read_variables(Deployment, {})), "DATABASE_URL")
