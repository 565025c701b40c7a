"""A fake of mssql-python's connections. Each statement is parsed as T-SQL, and run on DuckDB.

It copies what the dialect has to work around: comparisons that ignore trailing spaces, a bulk copy that sees only
committed ##tables, and a failed statement that ends its transaction.
"""

import re
import threading

import duckdb
import mssql_python
import pyarrow as pa
import sqlglot
from mssql_python.connection_string_parser import _ConnectionStringParser
from sqlglot import exp

PASSWORD = "s3cret;of}the-tests"
URL = (
    "mssql+pyodbc://loader:s3cret%3Bof%7Dthe-tests@127.0.0.1:1433/db"
    "?driver=ODBC+Driver+17+for+SQL+Server&TrustServerCertificate=yes"
)
# sqlglot takes these in any dialect, and SQL Server 2016 does not.
_FOREIGN = re.compile(r"\blimit \d|is distinct from|\busing \(|add column|, \w+\) in \(|\b(true|false)\b", re.I)
_TYPES = {"bit": "boolean", "float": "double", "nvarchar": "varchar", "datetime2": "timestamp", "time": "time"}
_TYPES["datetimeoffset"] = "timestamptz"
_CATALOG = (
    "create table declared (table_schema text, table_name text, column_name text, data_type text, is_nullable text, "
    "character_maximum_length int, numeric_precision int, numeric_scale int, datetime_precision int, "
    "collation_name text, ordinal_position int, key_ordinal int); "
    "create schema sys; create view sys.schemas as select schema_name as name from duckdb_schemas(); "
    "create macro padded(a, b) as if(typeof(a) = 'VARCHAR', rtrim(a::text) = rtrim(b::text), a = b)"
)
_NAME = "table_schema || '.' || table_name"


def _qualified(name):
    """As schema.table, without brackets."""
    return ".".join(["main", *re.findall(r"\w+", name)][-2:])


def _sizes(type_):
    name, *sizes = re.findall(r"\w+", type_.sql("tsql").lower())
    return name, [-1 if size == "max" else int(size) for size in sizes]


def _duck_type(type_):
    name, sizes = _sizes(type_)
    return f"decimal({sizes[0]},{sizes[1]})" if name in ("decimal", "numeric") else _TYPES.get(name, name)


def _on_duckdb(tree):
    if isinstance(tree, exp.Update) and (source := tree.args.get("from_")):
        (join,) = source.this.args.pop("joins")
        tree.set("this", source.this)
        tree.set("from_", exp.From(this=join.this))
        tree = tree.where(join.args["on"])
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.Cast):
            node.set("to", exp.DataType.build(_duck_type(node.to), dialect="duckdb"))
        elif isinstance(node, exp.Anonymous) and node.name.lower() == "datalength":
            node.set("this", "strlen")
        elif isinstance(node, exp.Table) and node.db == "INFORMATION_SCHEMA":
            node.replace(exp.table_("declared"))
        elif (
            isinstance(node, exp.EQ | exp.NEQ) and isinstance(node.right, exp.Column) and node.arg_key != "expressions"
        ):
            same = exp.Anonymous(this="padded", expressions=[node.left, node.right])
            node.replace(same if isinstance(node, exp.EQ) else exp.not_(same))
    return tree.sql("duckdb")


class SQLServer:
    url = URL

    def __init__(self, monkeypatch):
        self.database, self.lock = duckdb.connect(config={"threads": 1}), threading.Lock()
        self.database.execute(_CATALOG)
        self.stages, self.statements, self.batches, self.logins = {}, [], [], []
        monkeypatch.setattr(mssql_python, "connect", self.connect)

    def connect(self, text, timeout):
        self.logins.append(_ConnectionStringParser(validate_keywords=True)._parse(text))
        return Connection(self)


class Connection:
    def __init__(self, server):
        self.server, self.duck, self.autocommit = server, server.database.cursor(), False
        self.locked, self.open, self.stages = False, False, {}
        self.duck.execute("set TimeZone = 'UTC'")

    def cursor(self):
        return Cursor(self)

    def commit(self, how="commit"):
        if self.open:
            self.open = False
            self.duck.execute(how)

    def rollback(self):
        self.commit("rollback")

    def close(self):
        self.duck.close()
        for name in self.stages:
            self.server.stages.pop(name, None)
        if self.locked:
            self.server.lock.release()


class Cursor:
    description, rowcount = None, -1

    def __init__(self, connection):
        self.connection, self.server, self.duck = connection, connection.server, connection.duck

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.rows = []

    def fetchmany(self, size):
        page, self.rows = self.rows[:size], self.rows[size:]
        return [list(row) for row in page]  # The driver's rows are not tuples.

    def fetchall(self):
        return self.fetchmany(len(self.rows))

    def execute(self, sql, parameters=()):
        self.server.statements.append(sql)
        assert not _FOREIGN.search(sql), sql
        assert len(parameters) <= 2100
        try:
            for tree in sqlglot.parse(sql, "tsql"):
                self._run(sql, tree, parameters)
        except (duckdb.Error, sqlglot.ParseError) as error:
            self.connection.rollback()
            kind = mssql_python.DataError if isinstance(error, duckdb.DataError) else mssql_python.ProgrammingError
            raise kind("Refused", str(error)) from None

    def _run(self, sql, tree, parameters):
        if sql.startswith("exec sp_getapplock"):
            self.connection.locked = self.server.lock.acquire(timeout=60)
        elif "applock_mode" in sql:
            self.description, self.rows = [("",)], [("Exclusive" if self.connection.locked else "NoLock",)]
        elif sql.startswith("create table ##"):
            columns = ", ".join(f'null::{_duck_type(c.kind)} as "{c.name}"' for c in tree.find_all(exp.ColumnDef))
            name = sql.split()[2].removeprefix("##")
            self.connection.stages[name] = tree
            if self.connection.autocommit:
                self.server.stages[name] = self.duck.sql(f"select {columns} limit 0").to_arrow_table()
        elif not sql.startswith(("set ", "create index")):
            if not self.connection.open:
                self.connection.open = bool(self.duck.begin())
            if sql.startswith("create schema"):
                self.duck.execute(tree.sql("duckdb"))
            elif isinstance(tree, exp.Create | exp.Alter | exp.Drop) or sql.startswith("alter"):
                self._define(sql, tree)
            else:
                self._query(sql, tree, parameters)

    def _query(self, sql, tree, parameters):
        for name in re.findall(r"##(\w+)", sql):
            self.duck.register(name, self.server.stages[name])
        duck_sql = _on_duckdb(tree)
        if "sys.indexes" in sql:
            parameters = [_qualified(parameters[0])]
            duck_sql = (
                f"select 'pk', column_name from declared where {_NAME} = ? and key_ordinal > 0 order by key_ordinal"
            )
        result = self.duck.execute(duck_sql, parameters)
        self.rows = result.fetchall()
        if isinstance(tree, exp.Query):
            self.description = result.description
        else:
            self.rowcount = self.rows[0][0]

    def _define(self, sql, tree):
        table = _qualified(re.search(r"table (?:if exists )?(\S+)", sql)[1])
        if isinstance(tree, exp.Drop):
            self.duck.execute(f"drop table if exists {table}; delete from declared where {_NAME} = '{table}'")
        elif isinstance(tree, exp.Create):
            columns = [self._declare(table, column) for column in tree.find_all(exp.ColumnDef)]
            self.duck.execute(f"create table {table} ({', '.join(' '.join(column) for column in columns)})")
        elif "drop constraint" in sql:
            self.duck.execute(f"update declared set key_ordinal = 0 where {_NAME} = ?", [table])
        elif "constraint" not in sql:
            how, definition = re.search(r"] (add|alter column) (.*)", sql).groups()
            column = sqlglot.parse_one(f"create table t ({definition})", "tsql").find(exp.ColumnDef)
            name, type_, null = self._declare(table, column)
            steps = [f"alter {name} type {type_}", f"alter {name} {'set' if null else 'drop'} not null"]
            for step in [f"add {name} {type_}"] if how == "add" else steps:
                self.duck.execute(f"alter table {table} {step}")
        if key := re.search(r"primary key \((.*?)\)", sql):
            self.duck.execute(
                f"update declared set key_ordinal = coalesce(list_position(?, column_name), 0) where {_NAME} = ?",
                [re.findall(r"\w+", key[1]), table],
            )

    def _declare(self, table, column):
        (type_, sizes), text = _sizes(column.kind), column.sql("tsql")
        size, scale = [*sizes, None, None][:2]
        collation = re.search(r"COLLATE (\w+)", text) or [
            None,
            "SQL_Latin1_General_CP1_CI_AS" if "char" in type_ else None,
        ]
        which, required = [table, column.name], "NOT NULL" in text
        where = f"from declared where {_NAME} = ? and column_name = ?"
        was = self.duck.execute(f"select ordinal_position, key_ordinal {where}", which).fetchone()
        assert not (was and was[1]), "a column of the primary key cannot be altered"
        self.duck.execute(f"delete {where}", which)
        (last,) = self.duck.execute("select coalesce(max(ordinal_position), 0) from declared").fetchone()
        self.duck.execute(
            "insert into declared values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
            [
                *table.split("."),
                column.name,
                type_,
                "NO" if required else "YES",
                size,
                size,
                scale,
                size,
                collation[1],
                was[0] if was else last + 1,
            ],
        )
        return f'"{column.name}"', _duck_type(column.kind), "not null" if required else ""

    def bulkcopy_arrow(self, name, source, *, batch_size, timeout, table_lock, keep_nulls):
        name = name.removeprefix("##")
        if name not in self.server.stages:
            raise RuntimeError("Failed to retrieve destination metadata: Invalid object name")
        batches = list(source)
        rows = pa.Table.from_batches(batches)
        self.server.batches += map(len, batches)
        for column in self.connection.stages[name].find_all(exp.ColumnDef):
            type_, sizes = _sizes(column.kind)
            texts = filter(None, rows[column.name].to_pylist()) if type_ == "nvarchar" and sizes[0] > 0 else ()
            if any(len(text.encode("utf-16-le")) > 2 * sizes[0] for text in texts):
                raise RuntimeError("String data would be truncated")
        self.server.stages[name] = rows.cast(self.server.stages[name].schema)
        return {"rows_copied": len(rows)}
