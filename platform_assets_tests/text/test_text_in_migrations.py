"""Names, values, approvers and run ids stay text in repair SQL, reports, the console, Slack and Dagster."""

import html
import json
import subprocess
from html.parser import HTMLParser

import pytest
import sqlalchemy as sa
import yaml

from platform_assets.core.queries import identifier, literal
from platform_assets.defs.build import standalone_definitions
from platform_assets.migration.reports import report_files
from platform_assets_tests.local_http import serving
from platform_assets_tests.moves import Move
from platform_assets_tests.servers import PASSWORD, program
from platform_assets_tests.text.awkward import MARKUP, NAMES, TEXTS
from platform_assets_tests.text.outputs import markdown_of_definitions, markdown_of_runs, markup_in, text_in

KEY, *OTHERS = NAMES
APPROVER = " ".join(TEXTS)


def table(name, rows, engine="duckdb", columns=NAMES):
    """Each row has one text as its key, and another in the rest of its cells."""

    def quote(name):
        return f"`{name.replace('`', '``')}`" if engine == "mariadb" else identifier(name)

    def value(text):
        return literal(text.replace("\\", "\\\\") if engine == "mariadb" else text)

    values = ", ".join(f"({', '.join(map(value, [key, *[text] * (len(columns) - 1)]))})" for key, text in rows)
    definitions = ", ".join(f"{quote(column)} varchar(200)" for column in columns)
    return f"create table {quote(name)} ({definitions}); insert into {quote(name)} values {values};"


def damaged(home, running, engine, **more):
    """Its tables are one with rows missing, extra and changed, one that lacks a column, and one that is not there."""
    move, rows = Move(home, running, "duckdb", engine), [(text, text) for text in TEXTS]
    move.source.run("".join(table(name, rows) for name in NAMES))
    wrong = [(TEXTS[0], TEXTS[1]), (TEXTS[3], ""), (TEXTS[1], TEXTS[1]), (TEXTS[1], TEXTS[1]), (f"{TEXTS[0]}!", "")]
    move.target.run(
        table(NAMES[0], wrong, engine) + table(NAMES[1], wrong, engine) + table(NAMES[2], rows, engine, NAMES[:-1])
    )
    move.configure(yaml.safe_dump({"tables": [{"name": name, "pk": KEY} for name in NAMES], **more}))
    return move


def repair(move):
    """With the server's own client, which reads the script before the server does."""
    script = report_files.fetched(move.run_store, move.last, report_files.REPAIR).read_bytes()
    if not move.target.url:
        return move.target.run(script.decode())
    url = sa.make_url(move.target.url)
    client, *options = {
        "postgresql": ["psql", "-X", "-vON_ERROR_STOP=1", f"-p{url.port}", f"-U{url.username}"],
        "mariadb": ["mariadb", "--no-defaults", f"-P{url.port}", f"-u{url.username}", f"-p{PASSWORD}"],
    }[move.target.engine]
    done = subprocess.run(
        [program(client), *options, f"-h{url.host}", url.database],
        input=script,
        env={"PGPASSWORD": PASSWORD},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgresql", "mariadb"])
def test_the_repair_script_writes_them_back_exactly(home, running, engine):
    move = damaged(home, running, engine)
    assert move.validate(force=True).errors == []
    assert {"missing_rows", "extra_rows", "duplicate_rows", "cell_values", "columns_present", "table_present"} <= {
        rule for rule, _, _ in move.findings()
    }
    repair(move)
    assert move.differences(skip_reports=True) == []


def test_a_nul_that_postgresql_cannot_store_does_not_turn_the_next_value_into_sql(home, running):
    move = Move(home, running, "duckdb", "postgresql")
    move.fill("create table t (id int, v text)")
    move.source.run("insert into t values (1, 'a' || chr(0)), (2, '); drop table t; --')")
    move.validate(force=True)
    repair(move)
    assert move.differences() == [("missing", "1", None, None, None)]
    assert "1 statement with a NUL" in report_files.fetched(move.run_store, move.last, report_files.REPAIR).read_text()


def test_a_type_that_sqlite_lets_anyone_name_is_not_written_into_the_script(home, running):
    move = Move(home, running, "sqlite", "sqlite")
    move.fill(
        """create table t (id int, v "text)); drop table t; --[]"); insert into t values (1, 'a')""", "delete from t"
    )
    move.validate(force=True)
    repair(move)
    assert move.differences() == []


def test_discovery_writes_a_config_that_names_them_all(home, running, command):
    move = Move(home, running, "sqlite", "sqlite")
    move.fill("".join(table(name, [("a", "b")]) for name in (*NAMES, "${HOME}")))
    places = {
        f"{side}_DB_URI": f"sqlite:///{home.root / name}" for side, name in (("SOURCE", "old"), ("TARGET", "new"))
    }
    command("validate", "--discover", "--auto-config-out", str(move.config), **places)
    assert (move.differences(skip_reports=True), {*move.last.tables}) == ([], {*NAMES, "${HOME}"})


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.text, self.sources, self.links = "", set(), set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.sources |= {value for name, value in attributes if name == "src"}
        self.links |= {value for name, value in attributes if name == "href" and tag == "a"}

    def handle_data(self, data):
        self.text += data


def test_slack_dagster_the_pdf_and_the_console_show_them_as_text(home, running, command, serve, tmp_path):
    posts, run_id = [], "r:1+a=b.pdf"
    with serving(lambda request: posts.append(json.loads(request.body)["text"]) or (200, None)) as url:
        move = damaged(home, running, "sqlite", notifications={"slack_webhook": url})
        config = yaml.safe_load(move.config.read_text())
        config["tables"][0]["business_rules"] = [{"name": NAMES[1], "expression": "1 = 1", "description": MARKUP}]
        move.config.write_text(yaml.safe_dump(config))
        command("validate", "--run-id", run_id, "--force", exits=2)
        decision = ["--approve", "rejected", "--approved-by", APPROVER, "--approval-reason", APPROVER]
        assert "\r" not in command("validate", "--resume", "--run-id", run_id, *decision, exits=2)

    assert [post for post in posts if "<" in post or "\n# c" in post] == []
    assert MARKUP in html.unescape(posts[1]).partition("\n")[0]

    markdown = [*markdown_of_runs(home.project), *markdown_of_definitions(standalone_definitions(home.project))]
    assert [markup_in(text) for text in markdown if "<img" in text] == [set(), set()]

    pdf = home.data / f"reports/{run_id}.pdf"
    assert (NAMES[1] in text_in(pdf), b"/URI" in pdf.read_bytes()) == (True, False)

    web = serve()
    pages, waiting = {}, {"/"}
    of_migrations = ("/migrations", "/report/", "/download/", "/api/", "/static/")
    while waiting:
        answer = web.get(link := waiting.pop())
        assert answer.status_code == 200, link
        if answer.headers["Content-Type"].startswith("text/html"):
            pages[link] = Page(answer.text)
            waiting |= {each for each in pages[link].links if each.startswith(of_migrations)} - {*pages}
        elif link.startswith("/download/"):
            assert answer.headers["Content-Disposition"].startswith("attachment; filename*=utf-8''r%3A1%2Ba%3Db.pdf.")
    assert {source for page in pages.values() for source in page.sources} == {
        "/static/icon.svg",
        "/static/dashboard.js",
    }
    assert not [link for link, page in pages.items() if "Nothing matches" in page.text]
    assert all(text in "".join(page.text for page in pages.values()) for text in (*NAMES, APPROVER))
    assert all(path.is_relative_to(home.root) for path in tmp_path.rglob("*") if path.is_file())


def test_a_run_id_that_is_no_plain_name_is_refused(home, running, command, tmp_path):
    Move(home, running).fill("create table t (id int)")
    for run_id in (*TEXTS, "r\n"):
        assert "A run id is up to 120 letters" in command("validate", f"--run-id={run_id}", exits=4)
    assert [*tmp_path.rglob("run.json"), *tmp_path.rglob("out*")] == []
