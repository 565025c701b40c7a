from datetime import date

import pytest

from platform_assets.core.config.deployment import Mail, read_variables
from platform_assets.core.config.settings import Settings
from platform_assets.core.config.strict_yaml import parse_yaml
from platform_assets.core.errors import ConfigError, NewerFormat
from platform_assets.core.project import Project
from platform_assets.core.state import open_state
from platform_assets.starter.scaffold import write_project


def test_the_starter_file_states_the_defaults(home):
    write_project(home.project)
    assert home.project.settings == Settings()


@pytest.mark.parametrize("text", ["", "# nothing\n", "gmv:\n", "\ufeffgmv: {}"])
def test_an_empty_file_or_section_means_the_defaults(home, text):
    home.settings(text)
    assert home.project.settings == Settings()


def test_variables_expand_and_stay_one_value(home, monkeypatch):
    monkeypatch.setenv("NAME", "a: b, [c")
    home.settings("gmv: {subsidiaries: [${NAME}], start_date: ${UNSET:-2025-03-01}}  # ${ALSO_UNSET}")
    assert home.project.settings.gmv.subsidiaries == ("a: b, [c",)
    assert home.project.settings.gmv.start_date == date(2025, 3, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gmv: {refund: exclude}", "gmv.refund: no such setting"),
        ("gmv: {refunds: no}", "'include' or 'exclude'"),
        ("gmv: {feeds: {purchases: {}}}", "gmv.feeds.purchases"),
        ("gmv: {refunds: ${UNSET}}", "UNSET"),
        ("gmv: {}\ngmv: {}", "line 2: gmv is set twice"),
        ("gmv: {spark: {conf: {no: a, off: b}}}", "off is set twice, since YAML reads it as it does no"),
        ("gmv:\n\trefunds: exclude", "line 2"),
        ("gmv: {start_date: 2026-02-30}", "start_date: give a day"),
        ("gmv: {subsidiaries: [Unknown]}", "unknown is kept"),
    ],
)
def test_a_wrong_setting_is_named(home, text, message):
    home.settings(text)
    with pytest.raises(ConfigError, match=message):
        Project.open(home.root)


def test_a_merged_key_may_be_set_again():
    text = "d:\n  base: &base {a: 1, b: 2}\n  strict: &strict {<<: *base, a: 3}\nt: {<<: *strict}"
    assert parse_yaml(text)["t"] == {"a": 3, "b": 2}


def test_the_value_of_a_wrong_setting_is_not_shown(home, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    home.settings("gmv: {refunds: ${SECRET}}")
    with pytest.raises(ConfigError) as caught:
        Project.open(home.root)
    assert "hunter2" not in str(caught.value)


def test_the_environment_names_the_project_unless_one_is_given(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PLATFORM_ASSETS_PROJECT", str(home.root))
    assert (Project.open().root, Project.open(tmp_path).root) == (home.root, tmp_path)


def test_a_newer_state_store_is_refused(home):
    open_state(home.project).write("format", "state", {"version": 99})
    with pytest.raises(NewerFormat):
        open_state(home.project)


def test_the_environment_beats_the_env_file_and_a_blank_cancels_nothing(home, monkeypatch):
    home.write(".env", "ENV_STATE=prod\nPROD_SMTP_USER=file\nPROD_SMTP_HOST=\nSMTP_PORT=1\nPROD_SMTP_PORT=2\n")
    for name in ("SMTP_USER", "SMTP_HOST"):
        monkeypatch.setenv(name, "exported")
    found = read_variables(Mail, home.project.variables)
    assert (found.smtp_user, found.smtp_host, found.smtp_port) == ("exported", "exported", 2)


@pytest.mark.parametrize("address", ["team@", "a@example.com; b@example.com"])
def test_a_mistyped_address_is_named_before_anything_runs(home, monkeypatch, address):
    monkeypatch.setenv("DATA_TEAM_EMAIL", address)
    with pytest.raises(ConfigError, match="DATA_TEAM_EMAIL: give an address"):
        Project.open(home.root)
