"""The manual's commands and examples, as they stand there."""

import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from platform_assets.cli import cli
from platform_assets.core.config_file import read_config
from platform_assets.core.settings import Settings
from platform_assets.migration.config import Config
from platform_assets_tests.moves import Move

ROOT = Path(__file__).parents[1]
PAGES = {path.relative_to(ROOT).as_posix(): path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
# With what each must print. The commands of dagster.md and cluster.md are run by the tests of those subjects.
GUIDES = {
    "README.md": "1250.75",
    "docs/loading.md": "Undone",
    "docs/gmv.md": "It ties to silver",
    "docs/migration.md": "PASS: first",
    "docs/migration-config.md": "total: amount",
    "docs/operating.md": "every cell of the table tie to 1 load",
    "docs/moving-over.md": "customers-1.csv  customers  loaded",
}


def blocks(page, language):
    """Each with whether it can run in an empty folder."""
    found = re.findall(rf"(<!-- needs.*\n)?^```{language}\n((?s:.*?))^```", PAGES[page], re.MULTILINE)
    return [(text, not needs and not text.startswith("make")) for needs, text in found]


@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_works_in_an_empty_folder(home, running, page):
    variables = {}
    if "migration" in page:
        move = Move(home, running, "mariadb", "postgresql")
        move.config.unlink()
        table = "create table orders (id int primary key, {} decimal(9, 2)); insert into orders values (1, 1.5), (2, 7), (3, 9), (4, 2)"
        move.source.run(table.format("total"))
        move.target.run(table.format("amount"))
        variables = {"SOURCE_DB_URI": move.source.url, "TARGET_DB_URI": move.target.url}
    for text, _ in blocks(page, "(?:python|yaml)"):
        if named := re.match(r"# (\S+\.(py|yml))\n", text):
            home.write(named[1], text)
    script = "".join(text for text, runs in blocks(page, "sh") if runs)
    done = subprocess.run(
        ["bash", "-ec", script], cwd=home.root, env=home.environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert GUIDES[page] in done.stdout + done.stderr


def test_every_command_has_the_flags_that_it_is_shown_with():
    lines = [line for text in PAGES.values() for line in re.findall(r"^platform-assets (.*)", text, re.MULTILINE)]
    assert len(lines) > 20
    for line in lines:
        command, words = cli, shlex.split(line.partition(" > ")[0], comments=True)
        while isinstance(command, click.Group):
            _, (name, *words), _ = command.make_parser(click.Context(command)).parse_args(words)
            command = command.commands[name]
        command.make_parser(click.Context(command)).parse_args(words)


def test_every_yaml_example_is_valid_settings_or_part_of_a_migration(tmp_path):
    examples = [text for page in PAGES for text, _ in blocks(page, "yaml")]
    side = {"type": "sqlite", "database": "a.db"}
    tables = [{"name": name} for name in ("customers", "order_details")]
    assert len(examples) > 5
    for text in examples:
        (path := tmp_path / "example.yml").write_text(text)
        given = read_config(path, dict.fromkeys(re.findall(r"\$\{(\w+)\}", text), "https://example.com/a"))
        if given.keys() <= Settings.model_fields.keys():
            Settings.model_validate(given)
        else:
            Config.model_validate({"source": side, "target": side, "tables": tables} | given)


def test_every_link_leads_somewhere_and_every_page_is_linked():
    linked = set()
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            linked.add(target := ((ROOT / page).parent / name).resolve() if name else ROOT / page)
            assert target.exists(), f"{page}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], page
    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/images/*")} <= linked


def test_every_command_and_setting_is_described():
    pinned = (ROOT / "platform_assets_tests/upgrade/surface.txt").read_text().splitlines()
    names = {re.split(r"[ .]", line)[-1] for line in pinned if line.startswith(("command", "setting"))}
    manual = "".join(PAGES.values())
    assert [name for name in sorted(names) if name not in manual and not name.isupper()] == []
