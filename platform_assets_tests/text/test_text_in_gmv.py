"""A subsidiary and an approver's name stay text from the feeds to the served tables."""

import csv
import io
import json
import re

from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.text.awkward import SQL, TEXTS, as_csv
from platform_assets_tests.text.outputs import markdown_of_runs, markup_in

SUBSIDIARIES = sorted(text.lower() for text in TEXTS)
APPROVER = " ".join(TEXTS)


def test_they_reach_gold_its_history_and_each_warehouse_unchanged(home, command, running, tmp_path):
    settings = {"subsidiaries": SUBSIDIARIES, "restate": "review", "start_date": "2026-01-10"}
    home.settings(json.dumps({"gmv": settings}))
    ids = range(1, len(SUBSIDIARIES) + 1)
    extras = [extra(id_, as_csv([name]).rstrip()) for id_, name in zip(ids, SUBSIDIARIES, strict=True)]
    home.feed([purchase(id_) for id_ in ids], extras, [item(id_) for id_ in ids])
    command("gmv", "build", "--through", "2026-01-10")
    home.feed([purchase(1, amount="90.00", arrived=11)])
    command("gmv", "build", "--through", "2026-01-10")
    (change,) = set(re.findall(r"gmv approve (\w+)", command("gmv", "review")))
    command("gmv", "approve", change, "--by", APPROVER, "--reason", SQL)
    shown = list(csv.reader(io.StringIO(command("gmv", "show", "--format", "csv"), newline="")))
    assert [row[1] for row in shown[1 : len(ids) + 1]] == SUBSIDIARIES
    assert [text for text in markdown_of_runs(home.project) if markup_in(text) and "data:image/png" not in text] == []
    assert all(path.is_relative_to(home.root) for path in tmp_path.rglob("*") if path.is_file())

    home.settings(json.dumps({"gmv": settings | {"serve": True}}))
    for dialect in ("duckdb", "postgresql", "mariadb"):
        if dialect != "duckdb":
            home.variables(SERVING_DATABASE_URL=running(dialect).new_database())
        assert "Version 2 is served, and equals the lake." in command("gmv", "serve")
    assert home.sql("select distinct approved_by, approval_reason from gold_history where version = 2") == [
        (APPROVER, SQL)
    ]
