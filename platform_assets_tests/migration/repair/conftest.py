import os
import subprocess

import duckdb
import pytest
import sqlalchemy as sa

from platform_assets.migration.reports import report_files
from platform_assets_tests.moves import Move
from platform_assets_tests.servers import PASSWORD, MySQL, program


class RepairedMove(Move):
    """Applies a repair as a person would: with the engine's own client, and no flag that stops at an error."""

    def write_script(self, **flags):
        self.validate(force=True, agents=["reconciliation"], **flags)
        assert not self.last.errors, self.last.errors[0]
        return self.script()

    def script(self, suffix=report_files.REPAIR):
        return report_files.fetched(self.run_store, self.last, suffix).read_bytes().decode()

    def apply(self, script, *options):
        """Returns what the client printed as errors."""
        target = self.target
        if target.engine == "duckdb":  # Its shell is not installed.
            try:
                return target.run(script) or ""
            except duckdb.Error as error:
                return str(error)
        if target.engine == "sqlite":
            command = [program("sqlite3"), *options, target.path]
        else:
            url = sa.make_url(target.url)
            client, *login = {
                "postgresql": ["psql", f"-p{url.port}", f"-U{url.username}"],
                "mariadb": ["mariadb", "--no-defaults", f"-P{url.port}", f"-u{url.username}", f"-p{PASSWORD}"],
                "mysql": [MySQL.client, "--no-defaults", f"-P{url.port}", f"-u{url.username}", f"-p{PASSWORD}"],
            }[target.engine]
            command = [program(client), *login, *options, f"-h{url.host}", url.database]
        environment = {"PGPASSWORD": PASSWORD, "HOME": str(self.home.root), "PATH": os.environ["PATH"]}
        done = subprocess.run(command, input=script.encode(), env=environment, capture_output=True)
        return "\n".join(line for line in done.stderr.decode().splitlines() if "error" in line.lower())

    def repair(self):
        """Twice, since the second time must do no harm."""
        script = self.write_script()
        assert (self.apply(script), self.apply(script)) == ("", ""), script
        return script

    def rows(self, *queries, side="target"):
        database = getattr(self, side)
        if database.engine == "duckdb":
            with duckdb.connect(database.path) as connection:
                return [sorted(connection.execute(each).fetchall(), key=repr) for each in queries]
        with sa.create_engine(
            database.url or f"sqlite:///{database.path}", poolclass=sa.NullPool
        ).begin() as connection:
            return [sorted(map(tuple, connection.exec_driver_sql(each)), key=repr) for each in queries]

    def is_equal(self, *tables):
        """Read by the driver, so this does not depend on our own comparison."""
        queries = [f"select * from {table}" for table in tables]
        assert self.rows(*queries) == self.rows(*queries, side="source")
        return True


@pytest.fixture
def on(home, running):
    return lambda source, target=None: RepairedMove(home, running, source, target or source)
