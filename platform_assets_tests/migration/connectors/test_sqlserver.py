"""SQL Server cannot run here. Its driver is replaced by one that parses each statement as T-SQL and answers from a script."""

import json
from contextlib import nullcontext

import mssql_python
import pytest
import sqlglot

from platform_assets.core.errors import CouldNotRun
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors.sqlserver import SQLServer

COLUMNS = [
    ("id", "int"),
    ("seen", "datetime2"),
    ("ratio", "real"),
    ("price", "money"),
    ("code", "nchar"),
    ("on", "bit"),
    ("raw", "varbinary"),
]
# As CONVERT's documented styles render them.
ROWS = [
    (
        "1",
        "2026-01-25 10:00:00.1234560",
        "1.0000000149011612e-001",
        "12.5000",
        "ab\0  ".encode("utf-16-le"),
        "1",
        "\\x00FF",
    ),
    ("2", "2026-01-25 10:00:00.0000001", None, None, None, None, None),
]
# By a word of each query of the catalog.
CATALOG = {
    "'OBJECT', 'VIEW DEFINITION'": [(7, "dbo", "U", 1)],
    "'SCHEMA', 'VIEW DEFINITION'": [(1,)],
    "sys.identity_columns": [
        ("id", "int", 4, 10, 0, False, False, None, None, None, "1", "1", "2", None, None),
        ("code", "nchar", 10, 0, 0, True, False, "(N'ab')", "Latin1_General_CI_AS", 1252, *[None] * 5),
    ],
    "is_hypothetical": [("pk", True, True, False, None, 1, "id")],
    "sys.check_constraints": [("positive", "([id]>(0))")],
    "select min(": [(1, 2)],
    "select schema_name()": [("dbo",)],
    "select distinct schema_name": [("dbo",)],
    **{view: [] for view in ("fulltext_index", "sys.foreign_keys", "sys.triggers", "sys.sequences", "extended_prop")},
}


class Scripted:
    def __init__(self, keywords, **options):
        self.keywords, self.statements = keywords, []

    def cursor(self):
        return self

    def __enter__(self):
        return self

    __exit__ = nullcontext.__exit__

    def close(self):
        self.statements.append("close")

    def execute(self, sql, parameters=()):
        if not sql.startswith("set "):
            assert isinstance(sqlglot.parse_one(sql, "tsql"), sqlglot.exp.Select)
        assert sql.count("?") == len(parameters)
        answers = {
            **CATALOG,
            "sys.databases": [(1,)],
            "sys.indexes": [(1, "id")],
            "sys.columns": COLUMNS,
            "'U'": [("t",)],
            "'V'": [],
        }
        answers |= {"where not": [], "from [t]": ROWS}
        self.rows = self.description = next((rows for words, rows in answers.items() if words in sql), None)
        self.statements.append(sql)

    def fetchall(self):
        return self.rows

    def fetchmany(self, size):
        page, self.rows = self.rows, []
        return page


@pytest.mark.parametrize(
    ("endpoint", "keyword"),
    [
        ({"type": "mssql", "host": "db", "database": "d", "user": "u", "password": "a}b;"}, "pwd={a}}b;}"),
        ({"type": "sqlserver", "host": "db\\one", "database": "d", "windows_auth": True}, "trusted_connection={yes}"),
        ({"type": "mssql", "connection_string": "Driver={ODBC Driver 17};Server=db;Database=d"}, "server={db}"),
        (
            {
                "type": "mssql",
                "connection_string": "Data Source=db;Initial Catalog=d;User ID=u;Password='a;b';Encrypt=True;"
                "MultipleActiveResultSets=False;Connection Timeout=30;",
            },
            "server={db};database={d};uid={u};pwd={a;b};encrypt={yes}",
        ),
    ],
)
def test_it_reads_in_a_snapshot_with_the_seventh_digit_and_never_commits(between, monkeypatch, endpoint, keyword):
    opened = []
    monkeypatch.setattr(
        mssql_python, "connect", lambda *given, **named: opened.append(Scripted(*given, **named)) or opened[-1]
    )
    move = between("duckdb", "duckdb")
    move.source.run(
        r"""create table t (id int primary key check (id >= 1), seen timestamp, ratio float, price decimal(9,2), code text default 'ab', "on" boolean, raw blob);
        insert into t values (1, '2026-01-25 10:00:00.123456', 0.1, 12.5, 'ab', true, '\x00\xff');
        insert into t (id, seen, code) values (2, '2026-01-25 10:00:00', null)"""
    )
    rules = """[{name: past, expression: "seen <= NOW() and [on] = 1"}]"""
    move.config.write_text(
        f"source: {move.source.endpoint}\ntarget: {json.dumps(endpoint)}\ntables: [{{name: t, pk: id, business_rules: {rules}}}]"
    )
    assert move.differences() == [
        ("changed", "1", "code", "ab", "ab\0"),
        ("changed", "2", "seen", "2026-01-25 10:00:00", "2026-01-25 10:00:00.0000001"),
    ]
    structure = {each.rule for result in move.last.results if result.family == "structure" for each in result.findings}
    assert structure == {"collations", "column_capacity"}
    statements = next(each.statements for each in opened if any("from [t]" in sql for sql in each.statements))
    assert (keyword in opened[-1].keywords, "driver" in opened[-1].keywords.lower()) == (True, False)
    assert ("set transaction isolation level snapshot" in statements, statements[-1], opened[-1].autocommit) == (
        True,
        "close",
        False,
    )
    assert any(each.endswith("where not ([t].[seen] <= GETDATE() AND [t].[on] = 1)") for each in statements)


def test_a_keyword_that_the_driver_refuses_is_named():
    endpoint = Endpoint(type="mssql", connection_string="Server=localhost;Colour=red")
    with pytest.raises(CouldNotRun, match="Unknown keyword 'colour'"), SQLServer.opened(endpoint, "source"):
        pass
