"""The example package of the docs, installed beside the product."""

import json
import tomllib
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "docs/example_plugin"


def test_a_package_adds_a_connector_a_check_and_a_rule(move):
    groups = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    listed = "".join(
        f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in points.items()) for group, points in groups.items()
    )
    home = move.home
    home.write("site/example_plugin-1.0.dist-info/entry_points.txt", listed)
    home.write("site/example_plugin-1.0.dist-info/METADATA", "Name: example-plugin\nVersion: 1.0\n")
    home.write("site/example_plugin.py", (EXAMPLE / "example_plugin.py").read_text())
    home.write("files/t.csv", "id,status\n1,open\n2,lost\n")
    home.write("files/u.csv", "id\n")
    move.target.run(
        "create table t (id int, status text); insert into t values (1, 'open'), (2, 'lost'); create table u (id int)"
    )
    known = "{name: known, plugin: one_of, args: {column: status, allowed: [open, paid]}}"
    source = json.dumps({"type": "csv", "database": str(home.root / "files")})
    move.config.write_text(
        f"source: {source}\ntarget: {move.target.endpoint}\ntables: [{{name: t, pk: id, business_rules: [{known}]}}, {{name: u}}]"
    )
    home.run("validate", "--run-id", "r", exits=2, PYTHONPATH=str(home.root / "site"))
    agents = json.loads((home.data / "reports/r.json").read_text())["agents"]
    found = [(each["table"], each["rule"], each["samples"]) for agent in agents.values() for each in agent["failures"]]
    assert found == [("u", "not_empty", []), ("t", "rule_known", [{"key": "2"}])]
