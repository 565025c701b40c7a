"""A source and a target on any two engines, and a config between them, for a test to fill and validate."""

import json
import sqlite3
from contextlib import closing
from functools import cached_property

import duckdb
import pyarrow.parquet as pq
import sqlalchemy as sa

from platform_assets.migration.diff import differences
from platform_assets.migration.reports import report_files
from platform_assets.migration.run.record import Request
from platform_assets.migration.run.validation import Validation
from platform_assets.services.migration.validate import open_run_store

ENGINES = ("postgresql", "mariadb", "mongodb", "sqlite", "duckdb", "parquet")
ONE_TABLE = "tables: [{name: t, pk: id}]"


class Database:
    def __init__(self, engine, path, running):
        self.engine, self.path = engine, path
        self.url = running(engine).new_database() if engine in (*ENGINES[:3], "mysql", "pgbouncer") else None
        if engine == "pgbouncer":
            self.engine = "postgresql"
        if engine == "mariadb":
            self.run("alter database character set utf8mb4")

    @property
    def endpoint(self):
        place = {"connection_string": self.url} if self.url else {"database": f"../{self.path.name}"}
        return json.dumps({"type": self.engine, **place})

    @cached_property
    def mongo(self):
        import pymongo

        return pymongo.MongoClient(self.url, uuidRepresentation="standard").get_database()

    def run(self, script):
        """For Parquet, the script runs on DuckDB and its tables are then written out."""
        if self.engine == "sqlite":
            with closing(sqlite3.connect(self.path)) as connection:
                connection.executescript(script)
        elif self.engine == "duckdb":
            with duckdb.connect(self.path) as connection:
                connection.execute(script)
        elif self.engine == "parquet":
            self.path.mkdir(exist_ok=True)
            with duckdb.connect(self.path.with_name(f"{self.path.name}.db")) as connection:
                for (name,) in connection.execute(f"{script}; show tables").fetchall():
                    pq.write_table(connection.table(name).to_arrow_table(), self.path / f"{name}.parquet")
        else:
            several = {"client_flag": 1 << 16} if self.engine in ("mariadb", "mysql") else {}
            with sa.create_engine(self.url, poolclass=sa.NullPool, connect_args=several).begin() as connection:
                cursor = connection.connection.cursor()
                cursor.execute(script)
                while cursor.nextset():
                    pass

    def insert(self, table, rows):
        """Rows of Python values, as dicts."""
        if self.engine == "mongodb":
            self.mongo[table].insert_many(rows)
        elif rows:
            with sa.create_engine(self.url, poolclass=sa.NullPool).begin() as connection:
                connection.execute(sa.table(table, *map(sa.column, rows[0])).insert(), rows)


class Move:
    def __init__(self, home, running, source="sqlite", target="duckdb"):
        self.home = home
        self.source, self.target = (
            Database(e, home.root / name, running) for e, name in ((source, "old"), (target, "new"))
        )
        self.configure()

    def configure(self, rest=ONE_TABLE):
        text = f"source: {self.source.endpoint}\ntarget: {self.target.endpoint}\n{rest}\n"
        self.config = self.home.write("migrations/move.yml", text)

    def fill(self, script, then=""):
        """The same on both sides, and then something more on the target."""
        self.source.run(script)
        self.target.run(f"{script}; {then}".strip("; "))

    @property
    def run_store(self):
        return open_run_store(self.home.project)

    def validate(self, run_id=None, **flags):
        validation = Validation(self.home.project, self.run_store)
        with validation.starting(Request(config=str(self.config), **flags), run_id) as begun:
            self.last = validation.finish(*begun)
        return self.last

    def decide(self, verdict="approved", **flags):
        validation = Validation(self.home.project, self.run_store)
        with validation.resuming(self.last.run_id, verdict, "lead", "known", flags) as begun:
            self.last = validation.finish(*begun)
        return self.last

    def resume(self, run_id, **flags):
        validation = Validation(self.home.project, self.run_store)
        with validation.continuing(run_id, flags) as begun:
            self.last = validation.finish(*begun)
        return self.last

    def differences(self, **flags):
        """Of a new run that goes past the gates, as sorted `(kind, key, column, source value, target value)`."""
        run = self.validate(force=True, **flags)
        assert not run.errors, run.errors[0]
        assert not run.unreconciled, run.findings
        folder = self.run_store.folder(run.run_id)
        found = [row for table in run.tables.values() if table.file for row in differences.read(folder / table.file)]
        return sorted(found, key=repr)

    def findings(self, rule=None):
        return [(each.rule, each.severity, each.column) for each in self.last.findings if rule in (None, each.rule)]

    @property
    def report(self):
        return json.loads(report_files.fetched(self.run_store, self.last).read_text())
