"""The manual's commands and examples, as they are written there."""

import re
import shlex
import subprocess
from pathlib import Path
from pkgutil import resolve_name

import click
import pytest

from platform_assets.cli import cli
from platform_assets.core.config.config_file import read_config
from platform_assets.core.config.settings import Settings
from platform_assets.defs import PlatformComponent
from platform_assets.defs.ingest import run_outcome
from platform_assets.metrics.custom.definition import MetricSettings
from platform_assets.migration.config.migration_config import Config
from platform_assets_tests import warm
from platform_assets_tests.home import purchase
from platform_assets_tests.moves import Move

ROOT = Path(__file__).parents[1]
PAGES = {path.relative_to(ROOT).as_posix(): path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
# Each guide, with text that its commands must print.
# The commands of dagster.md and scaling.md are run by the tests of those subjects.
GUIDES = {
    "README.md": "1250.75",
    "docs/loading.md": "Undone",
    "docs/metrics.md": "moved it by gross -30.00 and orders +0, from gross 100.00 and orders 1 to gross 70.00",
    "docs/gmv.md": "It ties to silver",
    "docs/migration.md": "PASS: first",
    "docs/migration-coverage.md": "total: amount",
    "docs/operating.md": "every cell of the table, tie to 1 load",
    "docs/moving-over.md": "customers-1.csv  customers  loaded",
}


def blocks(page, language):
    """Returns each code block of that language, with whether it can run in an empty folder."""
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
        named = re.match(r"# (\S+\.(py|yml))\n", text)
        if named:
            home.write(named[1], text)
    script = "".join(text for text, runs in blocks(page, "sh") if runs)
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=home.root,
        env=warm.on_path(home.environment) | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert GUIDES[page] in done.stdout + done.stderr


def test_the_recipes_for_metrics_give_the_figures_that_they_promise(home):
    for text, _ in blocks("docs/metrics.md", "(?:python|yaml)"):
        home.write(text[2:].partition("\n")[0], text)
    home.source("code: str; since: datetime; rate: Decimal", name="rates", grain=["code", "since"])
    home.source("id: str; refunded_at: datetime; amount: Money", name="refunds")
    home.source("order_id: str; quantity: int; price: Money", "append=True", name="items", grain=[])
    home.load("id,paid_at,country,currency,status,total\na,2026-01-10 12:00,,USD,paid,10.00\n", "orders_1.csv")
    home.load("code,since,rate\nUSD,2026-01-09,5\nUSD,2026-01-11,6\n", "rates.csv")
    home.load("id,refunded_at,amount\na,2026-01-12 12:00,4.00\n", "refunds.csv")
    home.load("order_id,quantity,price\na,2,3.00\na,1,4.00\n", "items.csv")
    home.feed([purchase(1), purchase(2, "CANCELADA")], [], [])
    for name, figures in {
        "revenue_in_brl": ["2026-01-10,USD,50.00"],
        "net_revenue": ["2026-01-10,10.00,10.00", "2026-01-12,0.00,-4.00"],
        "baskets": ["2026-01-10,10.00,3,1"],
        "gmv_by_producer": ["2026-01-10,9,100.00"],
    }.items():
        assert (home.build(name).tie.passed, home.gold(name)) == (True, figures)


def test_every_command_has_the_flags_that_it_is_shown_with():
    lines = [line for text in PAGES.values() for line in re.findall(r"^platform-assets (.*)", text, re.MULTILINE)]
    assert len(lines) > 20
    for line in lines:
        command, words = cli, shlex.split(line.partition(" > ")[0], comments=True)
        while isinstance(command, click.Group):
            _, (name, *words), _ = command.make_parser(click.Context(command)).parse_args(words)
            command = command.commands[name]
        command.make_parser(click.Context(command)).parse_args(words)


def test_every_yaml_example_is_valid_settings_a_metric_or_part_of_a_migration(tmp_path):
    examples = [text for page in PAGES for text, _ in blocks(page, "yaml")]
    side = {"type": "sqlite", "database": "a.db"}
    tables = [{"name": name} for name in ("customers", "order_details")]
    assert len(examples) > 5
    for text in examples:
        path = tmp_path / "example.yml"
        path.write_text(text)
        given = read_config(path, dict.fromkeys(re.findall(r"\$\{(\w+)\}", text), "https://example.com/a"))
        if "query" in given:
            MetricSettings.model_validate(given)
        elif "attributes" in given:
            assert resolve_name(given["type"]) is PlatformComponent
            PlatformComponent.model_validate(given["attributes"])
        elif given.keys() <= Settings.model_fields.keys():
            Settings.model_validate(given)
        else:
            Config.model_validate({"source": side, "target": side, "tables": tables} | given)


def test_every_link_leads_somewhere_and_every_page_is_linked():
    linked = set()
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = ((ROOT / page).parent / name).resolve() if name else ROOT / page
            linked.add(target)
            assert target.exists(), f"{page}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], page
    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/images/*")} <= linked


def test_every_path_into_the_code_exists():
    paths = {path for text in PAGES.values() for path in re.findall(r"`(platform_assets\w*/[\w/.]*)`", text)}
    for page in ("docs/architecture.md", "docs/contributing.md"):
        paths.update(re.findall(r"`([\w/]+(?:/|\.py))`", PAGES[page]))
    paths.discard(run_outcome.TAG)
    assert len(paths) > 40
    folders = (ROOT, ROOT / "platform_assets")
    assert [path for path in sorted(paths) if not any((folder / path).exists() for folder in folders)] == []


def test_every_command_and_setting_is_described():
    pinned = (ROOT / "platform_assets_tests/upgrade/surface.txt").read_text().splitlines()
    names = {re.split(r"[ .]", line)[-1] for line in pinned if line.startswith(("command", "setting"))}
    manual = "".join(PAGES.values())
    assert [name for name in sorted(names) if name not in manual and not name.isupper()] == []
