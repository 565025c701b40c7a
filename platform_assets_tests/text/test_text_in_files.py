"""A file's name, headers and values stay text in each warehouse, in exports, in notices and in Dagster."""

import csv
import html
import json

import openpyxl
import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import printable
from platform_assets.defs.build import standalone_definitions
from platform_assets.ingestion.dlq.exports import write_export
from platform_assets.services.sources import sources_of
from platform_assets_tests.listeners import listening
from platform_assets_tests.local_http import serving
from platform_assets_tests.text.awkward import FILES, MARKUP, NAMES, TEXTS, as_csv
from platform_assets_tests.text.outputs import markdown_of_definitions, markdown_of_runs, markup_in

HEADER = [*NAMES, "n"]
_SOURCE = """\
from pydantic import create_model
from platform_assets import CSVSource, TableModel

Row = create_model("Row", __base__=TableModel, n={n}, **dict.fromkeys({names!r}, str))
T = CSVSource(file_pattern={pattern!r}, source_model=Row, table_name="t", grain={names!r}[:2],
              validation_error_threshold=1, notification_emails=["owner@example.com"])
"""


def declare(home, n="int", pattern="t*"):
    """Columns with awkward names, two of them in the grain."""
    home.write("sources/t.py", _SOURCE.format(names=list(NAMES), n=n, pattern=pattern))


def a_good_and_a_bad_row(text, n=1):
    return as_csv(HEADER, ["good", text, text, text, n], ["bad", text, text, text, text])


@pytest.mark.parametrize("dialect", ["duckdb", "postgresql", "mariadb"])
def test_names_and_values_reach_the_table_the_dlq_the_log_and_the_archive_unchanged(home, running, tmp_path, dialect):
    if dialect != "duckdb":
        home.variables(DATABASE_URL=running(dialect).new_database())
    declare(home)
    for name, text in zip(FILES, TEXTS, strict=True):
        home.load(a_good_and_a_bad_row(text), name)
    update = home.load(a_good_and_a_bad_row(TEXTS[0], 2), FILES[0])
    assert (update.updated, home.undo(update.load_id).status) == (1, "undone")
    assert sorted(home.sql("select * from t")) == sorted((1, "good", text, text, text) for text in TEXTS)
    assert [(row.source_filename, row.file_record_data["n"]) for row in home.dlq()] == [*zip(FILES, TEXTS, strict=True)]
    assert {load.source_filename for load in home.log()} == {*home.names("archive")} == {*FILES}
    written = [path for path in tmp_path.rglob("*") if path.is_file() and not path.is_relative_to(home.data)]
    assert {path.name for path in written} <= {".env", "t.py"}


@pytest.mark.parametrize("name", NAMES)
def test_a_table_name_that_is_no_plain_word_is_refused(home, name):
    declare(home)
    source = home.root / "sources/t.py"
    source.write_text(source.read_text().replace('table_name="t"', f"table_name={name!r}"))
    with pytest.raises(ConfigError, match="table_name: use up to 63 letters, digits and underscores"):
        sources_of(home.project)


def cells_as_opened(path):
    if path.suffix == ".xlsx":
        return [cell.value for row in openpyxl.load_workbook(path).active for cell in row if cell.data_type == "f"]
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = file.readlines()
    # A spreadsheet splits by the separator of its own language.
    return [cell for separator in ",;\t" for row in csv.reader(lines, delimiter=separator) for cell in row]


@pytest.mark.parametrize("form", ["xlsx", "csv"])
def test_an_export_holds_no_formula_and_comes_back_as_it_went(home, form):
    texts = [*TEXTS, "a;=1", 'a;"=1', "a;'=1", "a;''b", "{=1+1}", "<r><t>a</t></r>"]
    declare(home)
    home.load(as_csv(HEADER, *([text] * 5 for text in texts)), FILES[2])
    path = write_export(sources_of(home.project)[-1], home.dlq(), home.data / "exports", form)
    assert [cell for cell in cells_as_opened(path) if cell.startswith(tuple("=+-@"))] == []
    home.project.warehouse.unlink()
    declare(home, n="str")
    home.load(path.read_bytes(), path.name)
    assert sorted(home.sql("select * from t")) == sorted((text,) * 5 for text in texts)


def test_notices_the_terminal_and_dagster_show_them_as_text(home, command):
    # Mail headers have an encoding of their own, in which this holds a line break and a second header.
    files = [*FILES, "t =?utf-8?q?a=0D=0ABcc:_b?=.csv"]
    with listening(home) as world:
        declare(home)
        for name, text in zip(files, [*TEXTS, "x"], strict=True):
            home.drop(a_good_and_a_bad_row(text), name)
        said = command("ingest") + command("dlq", "list") + command("loads", "list") + command("loads", "undo", "4")
    for name, (to, message) in zip(files, world.mailbox.received, strict=True):
        assert (to, message["Bcc"]) == (["owner@example.com", "data@example.com"], None)
        assert message["Subject"].strip() == printable(" ".join(name.split())) + " loaded without 1 bad row"
        assert message.get_body().get_content_type() == "text/plain"
        assert message.get_body().get_content().startswith(f"{printable(name)} loaded without")
        assert "\n# c" not in message.get_body().get_content()
    (post,) = world.posts
    assert "<" not in post
    assert html.unescape(post).splitlines()[1:-1] == [
        f"{printable(name)}: loaded, 2 rows, 1 bad. {home.project.console.load(number)}"
        for number, name in enumerate(files, 1)
    ]
    assert ("\\x1b[2J" in said, "\r" in said) == (True, False)
    assert not [text for text in markdown_of_runs(home.project) if markup_in(text)]


def test_the_webhook_is_asked_to_read_no_markup_and_preview_no_link(home, command):
    bodies = []
    declare(home)
    home.drop(a_good_and_a_bad_row("x"), FILES[1])
    with serving(lambda request: bodies.append(json.loads(request.body)) or (200, None)) as url:
        command("ingest", WEBHOOK_URL=url)
    assert [body | {"text": ""} for body in bodies] == [
        {"text": "", "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    ]


def test_a_pattern_and_a_grain_are_no_markup_in_an_assets_description(home):
    declare(home, pattern=f"t`\n\n{MARKUP.replace('/', '')}*")
    described = [text for text in markdown_of_definitions(standalone_definitions(home.project)) if "<img" in text]
    assert [markup_in(text) for text in described] == [set(), set()]
