"""Configs and expressions at their limits, under a cap on memory and CPU time."""

import pytest

from platform_assets.core.limits import EXPRESSION_LENGTH, MB, YAML_SIZE
from platform_assets_tests.limits import jobs
from platform_assets_tests.limits.capped import capped


def doubling(first, step, times=40):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {step.replace('*', f'*a{n}')}\n" for n in range(times))


YAML = {
    "size": (lambda: "#" * (YAML_SIZE + 1), "limit of 4 MB"),
    "nesting": (lambda: "[" * 100_000, "line 1: this is nested more than 100 deep"),
    "nesting by aliases": (lambda: doubling("x", "[*]", 2000), "more than 100 deep"),
    "aliases": (lambda: doubling("x", "[*, *]"), "limit of 250,000 keys and values"),
    "merges": (lambda: doubling("{a: 1}", "{<<: [*, *]}"), "limit of 250,000 keys and values"),
    "aliases of a long text": (lambda: doubling("x" * 10_000, "[*, *]", 15), "or 4 MB"),
    "an alias of itself": (lambda: "a: &a [*a]", "inside the value that it stands for"),
    "a long number": (lambda: "a: 1" + ":1" * 100_000, "a number may have 1,000 characters"),
    "open variables": (lambda: "a: 1 # " + "${a:-" * (MB // 10), "a: no such setting"),
}


@pytest.mark.parametrize("name", YAML)
def test_both_kinds_of_config_name_the_limit(home, name):
    make, said = YAML[name]
    home.settings(make())
    assert said in capped(jobs.settings, home.root)
    assert said in capped(jobs.migration, home.root / "platform.yaml")


def test_aliases_still_share_settings_among_many_tables(home):
    tables = "".join(f"- {{<<: *first, name: t{number}}}\n" for number in range(1000))
    text = f"source: &db {{type: sqlite, database: a}}\ntarget: *db\ntables:\n- &first {{name: t, pk: id}}\n{tables}"
    assert capped(jobs.migration, home.write("m.yml", text)) == "accepted"


EXPRESSIONS = {
    "length": ("a" * (EXPRESSION_LENGTH + 1), "limit of 32,000 characters"),
    "brackets": ("(" * 5000 + "a" + ")" * 5000, "The rule"),
    "casts": ("a" + "::int" * 5000, "The rule"),
    "arrays": ("array[" * 30 + "a" + "]" * 30, "limit of 10,000 steps"),
    "functions": ("date(" * 30 + "a" + ")" * 30, "limit of 10,000 steps"),
    "joins": ("exists (select 1 from a " + "join b " * 40 + ")", "limit of 10,000 steps"),
    "a long list": ("a in (" + "1234, " * 5000 + "1)", "accepted"),
    "many columns": ("a in (" + "b," * 4000 + "b)", "accepted"),
    "a long sum": ("a+" * 2000 + "a", "accepted"),
    "a wide subquery": ("exists (select " + "b, " * 4000 + "b from u)", "accepted"),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_an_awkward_expression_is_written_or_refused(name):
    text, said = EXPRESSIONS[name]
    assert said in capped(jobs.expression, text)
