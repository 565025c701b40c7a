"""One password in each place that takes a secret, each kind of error, and a search of all that comes out.

Every address is a server of the test's own, or a port that it found closed, however a driver may read the URL.
"""

import json
import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import quote

import duckdb
import psycopg
import pytest
import sqlalchemy as sa
from pyarrow import parquet, table
from reportlab.pdfgen.canvas import Canvas

from platform_assets.ingestion.load import loader
from platform_assets.migration.checks import reconciliation
from platform_assets.migration.connectors import mongodb
from platform_assets.services.migration import slack
from platform_assets_tests.home import HEADER, extra, item, purchase
from platform_assets_tests.listeners import listening
from platform_assets_tests.local_http import serving
from platform_assets_tests.moves import Move
from platform_assets_tests.servers import PASSWORD, free_port
from platform_assets_tests.text.outputs import files_with

# It is on both sides of each character that a URL must escape, so that any piece of the password is found.
MARK = "hunter2"
PLANTED = MARK + "".join(character + MARK for character in "@/:#?&% '\\")
ESCAPED = quote(PLANTED, safe="")
GOOD, BAD = HEADER + "1,Ana,1.00,2026-01-25\n", HEADER + "2,Rui,x,2026-01-25\n"


@pytest.fixture
def closed():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def world(home, command, monkeypatch):
    """Mail and the webhook are on. What a command prints is searched at once, and all that is kept at the end."""
    monkeypatch.setattr(loader, "FIRST_BACKOFF_SECONDS", 0)
    monkeypatch.setattr(slack, "ATTEMPTS", 1)
    monkeypatch.setattr(mongodb, "CONNECT_SECONDS", 0.2)
    # The webhook's listener would print its own path.
    monkeypatch.setattr(BaseHTTPRequestHandler, "log_message", lambda *arguments: None)

    def tells(cause, *arguments, exits=4, **variables):
        said = command(*arguments, exits=exits, **{f"PROD_{name}": value for name, value in variables.items()})
        assert cause in said
        assert MARK not in said

    def leaks():
        told = [
            *heard.posts,
            *(f"{message['Subject']} {message.get_body().get_content()}" for _, message in heard.mailbox.received),
        ]
        return files_with(MARK, home.data) + [text for text in told if MARK in text]

    with listening(home) as heard:
        yield SimpleNamespace(tells=tells, leaks=leaks, heard=heard)


def test_the_search_reads_each_format(tmp_path):
    long = "a" * 5000 + MARK + "a" * 5000
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
        connection.execute("create table t as select ? as v", [long])
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.execute("create table t as select ? as v", [long])
    parquet.write_table(table({"v": [long]}), tmp_path / "a.parquet", compression="zstd")
    (canvas := Canvas(str(tmp_path / "a.pdf"))).drawString(0, 0, MARK)
    canvas.save()
    assert sorted(files_with(MARK, tmp_path)) == ["a.db", "a.duckdb", "a.parquet", "a.pdf"]


def wrong_urls(url, closed):
    """By what is said of each."""
    scheme, server = url.partition("://")[0], url.partition("@")[2]
    return [
        ("not answering", f"{scheme}://loader:{ESCAPED}@{closed}/db"),
        ("refused", f"{scheme}://loader:{ESCAPED}@{server}"),
        ("is not like", f"{scheme}://loader:{MARK}@{closed}/{MARK}@{server}"),
        ("is not like", f"loader:{ESCAPED}@{server}"),
    ]


@pytest.mark.parametrize("dialect", ["postgresql", "mariadb"])
def test_database_url(home, world, running, closed, dialect):
    url = running(dialect).new_database()
    home.drop(GOOD)
    for cause, wrong in [
        *wrong_urls(url, closed),
        ("the warehouse can be", f"oracle://loader:{ESCAPED}@{closed}/db"),
        ("no_such_option", f"{url.replace(PASSWORD, ESCAPED)}?no_such_option=1"),
    ]:
        world.tells(cause, "ingest", DATABASE_URL=wrong)
    assert (len(world.heard.posts), world.leaks()) == (6, [])


def test_a_password_that_is_right_stays_out_of_a_load_a_validation_and_a_failing_query(home, world, running):
    server = running("postgresql")
    url = sa.make_url(server.new_database())
    user, password = f"user_of_{url.database}", PLANTED.replace("'", "''").replace(":", "\\:")
    server.administer(f"create user {user} password '{password}' in role loader")
    text = url.set(username=user).render_as_string(hide_password=False).replace(PASSWORD, ESCAPED)
    home.drop(GOOD + BAD.removeprefix(HEADER))
    world.tells("loaded", "ingest", exits=0, DATABASE_URL=text, STATE_DATABASE_URL=text)
    world.tells("division by zero", "sql", "select 1 / 0", DATABASE_URL=text)
    with sa.create_engine(text, poolclass=sa.NullPool).begin() as connection:
        connection.execute(sa.text("create table original as select * from t"))
    config = {
        "source": {"type": "postgres", "connection_string": "${URL}"},
        "target": {"type": "postgres", "host": url.host, "port": url.port, "database": url.database}
        | {"user": user, "password": "${SECRET}"},
        "tables": [
            {
                "name": "t",
                "source_table": "original",
                "pk": "id",
                "business_rules": [{"name": "r", "expression": "1 / (id - 1) > 0"}],
            }
        ],
    }
    home.write("migrations/move.yml", json.dumps(config))
    world.tells("division by zero", "validate", URL=text, SECRET=PLANTED, STATE_DATABASE_URL=text)
    world.tells(
        "The config is in",
        "validate",
        "--discover",
        "--auto-config-out",
        str(home.data / "found.yml"),
        exits=0,
        SOURCE_DB_URI=text,
        TARGET_DB_URI=text,
    )
    with psycopg.connect(text.replace("+psycopg", "")) as connection:
        assert MARK not in str(connection.execute("select * from platform_assets_state").fetchall())
    assert (len(home.names("reports")), len(world.heard.mailbox.received), world.leaks()) == (2, 1, [])


def test_serving_database_url(home, world, running, closed):
    home.settings("gmv: {serve: true}")
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.build()
    for cause, wrong in wrong_urls(running("postgresql").new_database(), closed):
        cause = "Check it, and SERVING_DATABASE_URL" if cause == "not answering" else cause
        world.tells(cause, "gmv", "serve", SERVING_DATABASE_URL=wrong)
    assert world.leaks() == []


def test_state_database_url(home, world, running, closed):
    home.drop(GOOD)
    for cause, wrong in wrong_urls(running("postgresql").new_database(), closed):
        world.tells(cause, "ingest", STATE_DATABASE_URL=wrong)
    assert world.leaks() == []


def test_keys_and_signed_urls_of_stores(home, world, closed):
    def refuse(request):
        return 403, {"you sent": [request.path, dict(request.headers), PLANTED]}

    aws = {"DIRECTORY_PATH": "s3://bucket/in", "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "dummy"}
    aws |= {"AWS_SECRET_ACCESS_KEY": PLANTED, "AWS_SESSION_TOKEN": PLANTED}
    with serving(refuse) as url:
        world.tells("was refused", "ingest", **aws, AWS_ENDPOINT_URL=url)
        world.tells("not answering", "ingest", **aws, AWS_ENDPOINT_URL=f"http://{closed}")
        for secret in (f"AccountKey={MARK}A", f"SharedAccessSignature=sv=2024-11-04&sig={ESCAPED}"):
            azure = f"BlobEndpoint={url}/account;AccountName=account;{secret}"
            world.tells("was refused", "ingest", DIRECTORY_PATH="azure://c/in", AZURE_STORAGE_CONNECTION_STRING=azure)
    world.tells("holds a user or a token", "ingest", f"http://{closed}/c/t.csv?sig={ESCAPED}")
    for variable in ("DIRECTORY_PATH", "ARCHIVE_PATH", "DUPLICATE_FILES_PATH"):
        world.tells("holds a user or a token", "ingest", **{variable: f"http://{closed}/c?sig={ESCAPED}"})
    assert (len(world.heard.posts), world.leaks()) == (7, [])


@pytest.mark.parametrize(
    ("cause", "variables"),
    [
        ("refused SMTP_USER and SMTP_PASSWORD", {"SMTP_PASSWORD": PLANTED}),
        ("must be ASCII", {"SMTP_PASSWORD": f"é{MARK}"}),
        ("ConnectionRefusedError", {"SMTP_PASSWORD": PLANTED, "SMTP_PORT": "{port}"}),
        ("ConnectionError", {"WEBHOOK_URL": f"http://a:{ESCAPED}@{{closed}}/{ESCAPED}"}),
        ("InvalidSchema", {"WEBHOOK_URL": f"hook://{{closed}}/{ESCAPED}"}),
        ("UnicodeEncodeError", {"WEBHOOK_URL": f"http://a:€{MARK}@{{closed}}/"}),
    ],
)
def test_mail_and_the_webhook(home, world, closed, cause, variables):
    home.drop(GOOD + BAD.removeprefix(HEADER))
    given = {name: value.format(closed=closed, port=closed.partition(":")[2]) for name, value in variables.items()}
    world.tells(cause, "ingest", exits=0, **given)
    assert world.leaks() == []


@pytest.mark.parametrize("engine", ["postgresql", "mariadb", "mongodb"])
def test_a_migrations_connection(home, world, running, closed, engine):
    move = Move(home, running, engine, "sqlite")
    url, cannot, unlike = sa.make_url(move.source.url), "cannot be opened", "give a URL like"
    scheme, server = url.drivername, move.source.url.partition("@")[2]
    keys = {"host": url.host, "port": url.port, "user": "loader", "database": url.database}
    wrong = [
        (cannot, {"connection_string": f"{scheme}://loader:{ESCAPED}@{closed}/db"}),
        (cannot, {"connection_string": f"{scheme}://loader:{ESCAPED}@{server}"}),
        (cannot, keys | {"password": PLANTED}),
    ]
    if engine == "postgresql":  # These are refused before any driver is chosen.
        wrong += [
            (unlike, {"connection_string": f"{scheme}://loader:{MARK}@{closed}/{MARK}@{server}"}),
            (unlike, {"connection_string": f"{scheme}://loader:{MARK}%zz@{server}"}),
            (unlike, {"connection_string": f"{scheme}://127.0.0.1:{MARK}/db"}),
            (unlike, {"connection_string": f"loader:{MARK}@{server}"}),
            ("as connection_string", keys | {"database": f"{scheme}://loader:{MARK}@{server}"}),
            ("no such setting", keys | {f"password:{MARK}": None}),
            ("oracle", {"type": "oracle", "connection_string": f"oracle://loader:{ESCAPED}@{closed}/db"}),
        ]
    for cause, source in wrong:
        move.config.write_text(
            f"source: {json.dumps({'type': engine} | source)}\ntarget: {move.target.endpoint}\ntables: [{{name: t}}]"
        )
        world.tells(cause, "validate")
    assert world.leaks() == []


def test_a_password_that_a_driver_quotes_is_hidden_in_dagsters_log_too(home, world, closed):
    host, port = closed.split(":")
    side = json.dumps({"type": "postgres", "connection_string": f"host={host} port={port} password=my {MARK}"})
    home.write("migrations/move.yml", f"source: {side}\ntarget: {side}\ntables: [{{name: t}}]")
    world.tells('missing "=" after "***"', "validate")
    assert (bool(files_with("cannot be opened", home.data / "dagster")), world.leaks()) == (True, [])


def test_a_password_that_breaks_the_yaml(home, world):
    for password in (f"{MARK}: {MARK}", f"@{MARK}", f"*{MARK}", f"!{MARK}"):
        home.write("migrations/move.yml", f"source:\n  password: {password}\n")
        world.tells("move.yml, line 2", "validate")
    assert world.leaks() == []


def test_a_models_key_slack_the_consoles_keys_and_an_unexpected_fault(home, world, running, serve, monkeypatch):
    def fail(*arguments):
        raise RuntimeError(f"lost {move.source.url} as {PLANTED}")

    move = Move(home, running, "sqlite", "sqlite")
    move.fill("create table t (id int); insert into t values (1)", "delete from t")
    monkeypatch.setattr(reconciliation, "_rows", fail)
    with serving(lambda request: (401, {"you sent": [request.path, dict(request.headers)]})) as url:
        config = {
            "source": json.loads(move.source.endpoint) | {"password": "${SECRET}"},
            "target": json.loads(move.target.endpoint),
            "tables": [{"name": "t", "pk": "id"}],
            "llm": {"provider": "local", "model": "m", "base_url": url, "api_key": "${SECRET}"},
            "notifications": {"slack_webhook": f"{url}/{ESCAPED}"},
        }
        move.config.write_text(json.dumps(config))
        for cause, secret in (("it answered 401", PLANTED), ("as ***", f"{PLANTED}\nand a line")):
            world.tells(cause, "validate", "--run-id", "r", "--force", exits=2, SECRET=secret)
    world.tells("needs a name and a key", "serve", DQVF_APPROVER_KEYS=MARK)
    world.tells("is used twice", "serve", DQVF_API_KEY=MARK, DQVF_APPROVER_KEYS=f"lead:{MARK}")
    home.variables(DQVF_API_KEY=MARK, DQVF_APPROVER_KEYS=f"lead:{MARK}2")
    web = serve()
    answers = [
        *(web.get(path, MARK) for path in ("/", "/report/r", "/api/run/r", "/api/status")),
        *(web.post("/api/session", key=key) for key in (MARK, PLANTED, [MARK])),
        web.post("/api/approve/r", MARK, decision="approved", reason="x"),
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 200, 200, 401, 422, 403]
    assert ([each.url for each in answers if MARK in f"{each.headers}{each.text}"], world.leaks()) == ([], [])


def test_doctor(home, world, closed):
    url = f"postgresql://loader:{ESCAPED}@{closed}/db"
    side = json.dumps({"type": "postgres", "connection_string": url})
    home.write("migrations/move.yml", f"source: {side}\ntarget: {side}\ntables: [{{name: t}}]")
    given = dict.fromkeys(("DATABASE_URL", "STATE_DATABASE_URL"), url) | {"SMTP_PASSWORD": PLANTED}
    given |= dict.fromkeys(("LAKE_PATH", "DIRECTORY_PATH", "ARCHIVE_PATH", "DUPLICATE_FILES_PATH"), str(home.data))
    world.tells("Redis does not answer", "doctor", **given, CELERY_BROKER_URL=f"redis://:{ESCAPED}@{closed}/0")
    assert world.leaks() == []


def test_mariadb_takes_a_password_that_is_not_ascii(home, running):
    url = sa.make_url((server := running("mariadb")).new_database())
    user = f"user_of_{url.database}"
    server.administer(f"grant all on {url.database}.* to {user}@'127.0.0.1' identified by 'é€'")
    home.variables(DATABASE_URL=url.set(username=user, password="é€").render_as_string(hide_password=False))
    assert home.load(GOOD).status == "loaded"
