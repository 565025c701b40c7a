"""Real database servers, and PgBouncer, each in a folder of its own, on a free port of this machine.

`python -m platform_assets_tests.servers KIND COMMAND...` runs a command with `{url}` replaced by a new database's URL.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import sqlalchemy as sa

PASSWORD = "s3cret-of-the-tests"
# Neither server runs as root.
USER = "nobody" if os.geteuid() == 0 else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *(str(Path(sys.prefix) / "servers" / each) for each in ("bin", "node_modules/.bin")),
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)),
    ]
    return shutil.which(name, path=os.pathsep.join(folders))


class Server:
    def __init__(self, *options):
        self.options, self.user = options, USER
        self.folder, self.port, self._databases = Path(tempfile.mkdtemp(prefix="db-")), free_port(), count()
        # MariaDB clears its temporary folder as it starts, so two servers cannot share one.
        self.environment = os.environ | {"TMPDIR": str(self.folder)}
        if USER:
            shutil.chown(self.folder, USER)

    @classmethod
    def installed(cls):
        return all(map(program, cls.programs))

    def __enter__(self):
        subprocess.run(
            self.setup(), env=self.environment, user=self.user, cwd=self.folder, check=True, capture_output=True
        )
        self.start()
        self.administer(self.add_user)
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command(), *self.options],
                env=self.environment,
                user=self.user,
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        for _ in range(600):
            try:
                return self.administer("select 1")
            except (sa.exc.OperationalError, ConnectionError):
                assert self.process.poll() is None, (self.folder / "log").read_text()
                time.sleep(0.1)
        raise TimeoutError("the server did not start")

    def stop(self):
        """With no goodbye to its clients, as in a crash."""
        self.process.send_signal(self.crash)
        self.process.wait(60)

    def administer(self, *statements):
        engine = sa.create_engine(self.admin_url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            for statement in statements:
                connection.execute(sa.text(statement))

    def new_database(self):
        name = f"db{next(self._databases)}"
        self.administer(*(statement.format(name) for statement in self.add_database))
        return f"{self.driver}://loader:{PASSWORD}@127.0.0.1:{self.port}/{name}"


class PostgreSQL(Server):
    driver, programs, crash = "postgresql+psycopg", ("initdb", "postgres"), signal.SIGQUIT
    add_user = f"create user loader password '{PASSWORD}'"
    add_database = ("create database {} owner loader",)

    @property
    def admin_url(self):
        return f"{self.driver}://admin@/postgres?host={self.folder}&port={self.port}"

    def setup(self):
        return [
            program("initdb"),
            "-Ddata",
            "-Uadmin",
            "-EUTF8",
            "--no-locale",
            "--no-sync",
            "--auth-local=trust",
            "--auth-host=scram-sha-256",
        ]

    def command(self):
        return [
            program("postgres"),
            "-Ddata",
            f"-p{self.port}",
            f"-k{self.folder}",
            "-h127.0.0.1",
            "-ctimezone=Asia/Tokyo",
            "-cfsync=off",  # Tests kill the server, which loses nothing that the system has been given.
        ]


class MariaDB(Server):
    driver, programs, crash = "mysql+pymysql", ("mariadb-install-db", "mariadbd"), signal.SIGKILL
    add_user = f"create user loader@'127.0.0.1' identified by '{PASSWORD}'"
    add_database = ("create database {}", "grant all on {}.* to loader@'127.0.0.1'")

    @property
    def admin_url(self):
        return f"{self.driver}://root@localhost/mysql?unix_socket={self.folder}/socket"

    def setup(self):
        return [
            program("mariadb-install-db"),
            "--no-defaults",
            f"--datadir={self.folder}/data",
            "--skip-test-db",
            "--auth-root-authentication-method=normal",
        ]

    def command(self):
        places = [f"--datadir={self.folder}/data", f"--socket={self.folder}/socket", f"--port={self.port}"]
        return [
            program("mariadbd"),
            "--no-defaults",
            *places,
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
            "--innodb-flush-log-at-trx-commit=2",
        ]


class MySQL(MariaDB):
    """It is set up as managed servers often are: with GTIDs, and refusing a table that has no primary key."""

    mysqld = str(Path(sys.prefix) / "servers/mysql/bin/mysqld")  # On the PATH, that name is MariaDB's.
    client = mysqld.removesuffix("d")
    programs = (mysqld, client)

    def __init__(self):
        super().__init__()
        self.user = None  # `nobody` may be unable to reach the program.
        self._common = [self.mysqld, "--no-defaults", f"--datadir={self.folder}/data", "--innodb-redo-log-capacity=8M"]
        self._common += ["--performance-schema=OFF", "--innodb-flush-method=nosync", *(["--user=root"] if USER else [])]

    def setup(self):
        return [*self._common, "--initialize-insecure"]

    def command(self):
        return [
            *self._common,
            *(f"--socket={self.folder}/socket", f"--port={self.port}", "--bind-address=127.0.0.1", "--mysqlx=OFF"),
            *("--skip-name-resolve", "--innodb-flush-log-at-trx-commit=2", "--sync-binlog=0", "--local-infile=ON"),
            *("--sql-require-primary-key=ON", "--gtid-mode=ON", "--enforce-gtid-consistency=ON"),
        ]


class PgBouncer(Server):
    """It runs in front of `server`. Its pools are small, so that its clients share server connections."""

    driver, programs, crash, add_user = PostgreSQL.driver, ("pgbouncer",), signal.SIGKILL, ""

    def __init__(self, server, mode="transaction", size=4):
        super().__init__()
        self.server, self.mode, self.size = server, mode, size

    def setup(self):
        (self.folder / "users").write_text(f'"loader" "{PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = users\npool_mode = {self.mode}\ndefault_pool_size = {self.size}\n"
        )
        return ["true"]

    def command(self):
        return [program("pgbouncer"), "pgbouncer.ini"]

    def administer(self, statement):
        socket.create_connection(("127.0.0.1", self.port)).close()

    def new_database(self):
        return self.server.new_database().replace(f":{self.server.port}/", f":{self.port}/")


class MongoDB(Server):
    programs, crash, add_user = ("mongod",), signal.SIGKILL, "createUser"

    def __init__(self):
        super().__init__()
        self.user = None  # It has nothing against root, and `nobody` may be unable to reach the program.

    def setup(self):
        return ["mkdir", "data"]

    def command(self):
        return [
            program("mongod"),
            "--dbpath=data",
            f"--port={self.port}",
            "--bind_ip=127.0.0.1",
            "--auth",
            "--nounixsocket",
        ]

    def administer(self, statement):
        import pymongo

        socket.create_connection(("127.0.0.1", self.port)).close()
        if statement == self.add_user:
            with pymongo.MongoClient("127.0.0.1", self.port) as client:
                client.admin.command(statement, "loader", pwd=PASSWORD, roles=["root"])

    def new_database(self):
        return f"mongodb://loader:{PASSWORD}@127.0.0.1:{self.port}/db{next(self._databases)}?authSource=admin"


class Redis(Server):
    programs, crash, add_user = ("redis-server",), signal.SIGKILL, ""

    def setup(self):
        return ["mkdir", "data"]

    def command(self):
        return [program("redis-server"), "--port", str(self.port), "--bind", "127.0.0.1", "--dir", "data"]

    def administer(self, statement):
        socket.create_connection(("127.0.0.1", self.port)).close()

    def new_database(self):
        return f"redis://127.0.0.1:{self.port}/{next(self._databases)}"


SERVERS = {"postgresql": PostgreSQL, "mariadb": MariaDB}

if __name__ == "__main__":
    with SERVERS[sys.argv[1]]() as server:
        url = server.new_database()
        sys.exit(subprocess.run([part.replace("{url}", url) for part in sys.argv[2:]]).returncode)
