"""Secrets through the real client libraries: from moto's server, and from local servers for Azure and GCP."""

import json
import sys
import time
import traceback
from types import SimpleNamespace

import pytest

from platform_assets.core.config.deployment import MODELS, read_variables
from platform_assets.core.errors import ConfigError, CouldNotRun, MissingExtra, Unavailable
from platform_assets.core.project import Project
from platform_assets.core.redaction import without_secrets
from platform_assets.core.secrets import variables
from platform_assets.defs.build import standalone_definitions
from platform_assets_tests.home import HEADER
from platform_assets_tests.local_http import serving
from platform_assets_tests.servers import free_port

PLANTED = "planted-7f3a"


@pytest.fixture(params=["aws", "azure", "gcp"])
def manager(request):
    return request.getfixturevalue(request.param)


def use(home, manager, names, **others):
    home.settings(f"secrets: {{{manager.kind}: [{', '.join(names)}]}}")
    given = manager.variables | names | others
    home.write(".env", "ENV_STATE=prod\n" + "".join(f"PROD_{name}={value}\n" for name, value in given.items()))


def refusal(home, kind=ConfigError):
    """The whole traceback, with the contexts that Python would hide."""
    with pytest.raises(kind) as caught:
        [read_variables(model, home.project.variables) for model in MODELS]
    assert caught.value.__context__ is None
    return "".join(traceback.format_exception(caught.value))


def test_any_variable_can_come_from_a_manager(home, manager):
    manager.put("mail", f"{PLANTED}\n")
    manager.put("target", "pässword ")
    use(home, manager, {"SMTP_PASSWORD": "mail", "TARGET_DB_PASSWORD": "target", "SMTP_USER": ""})
    project = home.project
    assert (project.variables["SMTP_PASSWORD"], project.variables.get("SMTP_USER") or None) == (PLANTED, None)
    assert project.variables["TARGET_DB_PASSWORD"] == "pässword "
    assert PLANTED not in repr(project) + repr(project.deployment)
    assert without_secrets("it quotes pässword") == "it quotes ***"


def test_a_missing_secret_is_reported_by_its_variable_alone(home, manager):
    use(home, manager, {"SMTP_PASSWORD": PLANTED})
    message = refusal(home)
    assert ("SMTP_PASSWORD could not be read" in message, "no secret of that" in message, PLANTED in message) == (
        True,
        True,
        False,
    )


def test_a_dead_manager_is_unavailable(home, manager):
    use(home, manager, {"SMTP_PASSWORD": "mail"}, **{manager.address: f"https://127.0.0.1:{free_port()}"})
    assert "it could not be reached" in refusal(home, Unavailable)


def test_denied_access_is_reported(home, manager):
    with serving(lambda _: (400, {"__type": "AccessDeniedException", "Message": "no"})) as denying:
        use(home, manager, {"SMTP_PASSWORD": "forbidden"}, AWS_ENDPOINT_URL_SECRETS_MANAGER=denying)
        assert "access was denied" in refusal(home)


def test_a_missing_library_names_its_extra(home, manager, monkeypatch):
    use(home, manager, {"SMTP_PASSWORD": "mail"})
    with monkeypatch.context() as patch:
        for module in ("botocore", "azure.keyvault.secrets", "google.cloud.secretmanager_v1"):
            patch.setitem(sys.modules, module, None)
        assert f'".[{manager.kind}]"' in refusal(home, MissingExtra)


def test_an_arn_brings_its_own_region(home, aws):
    use(home, aws, {"KEY": aws.put("team/key", PLANTED)}, AWS_REGION="us-east-1")
    assert home.project.variables["KEY"] == PLANTED


def test_a_full_resource_name_needs_no_project(home, gcp):
    name = "projects/other/secrets/key/versions/3"
    gcp.put(name, PLANTED)
    use(home, gcp, {"KEY": name, "SMTP_PASSWORD": "mail"}, GOOGLE_CLOUD_PROJECT="")
    assert home.project.variables["KEY"] == PLANTED
    assert "set GOOGLE_CLOUD_PROJECT" in refusal(home)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [({"AZURE_CLIENT_SECRET": "old"}, "signing in failed"), ({"AZURE_KEY_VAULT_URL": ""}, "set AZURE_KEY_VAULT_URL")],
)
def test_a_wrong_azure_setting_is_named(home, azure, wrong, message):
    use(home, azure, {"SMTP_PASSWORD": "mail"}, **wrong)
    assert message in refusal(home)


@pytest.mark.parametrize(("value", "message"), [("\n", "the secret is empty"), (PLANTED, "SMTP_PORT: ")])
def test_an_unusable_value_is_refused_and_not_shown(home, gcp, value, message):
    gcp.put("port", value)
    use(home, gcp, {"SMTP_PORT": "port"})
    with pytest.raises(CouldNotRun, match=message) as caught:
        [read_variables(model, home.project.variables) for model in MODELS]
    assert PLANTED not in "".join(traceback.format_exception(caught.value))


def test_a_url_in_place_of_a_name_is_sent_nowhere(home, gcp):
    use(home, gcp, {"DATABASE_URL": f"postgresql://loader:{PLANTED}@127.0.0.1/db"})
    message = refusal(home)
    assert ("not a secret's name" in message, PLANTED in message, gcp.asked) == (True, False, [])


def test_a_secret_is_fetched_when_needed_and_again_once_it_is_old(home, gcp, monkeypatch):
    gcp.put("mail", "first")
    use(home, gcp, {"DIRECTORY_PATH": "mail", "TARGET_DB_PASSWORD": "never-read"})
    running = home.project
    standalone_definitions(running)
    assert ("DIRECTORY_PATH" in running.variables, gcp.asked) == (True, [])
    assert running.deployment.directory_path == "first"
    gcp.put("mail", "rotated")
    assert (home.project.deployment.directory_path, len(gcp.asked)) == ("first", 1)
    monkeypatch.setattr(variables, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 301))
    assert (home.project.deployment.directory_path, running.deployment.directory_path) == ("rotated", "first")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("secrets: {vault: [A]}", "secrets.vault: no such setting"),
        ("secrets: {aws: [A], gcp: [A]}", "A is listed twice"),
        ("secrets: {aws: [prod/db]}", "list names of variables"),
        ("secrets: {aws: [PROD_A]}", "without its prefix"),
        ("secrets: {aws: [A]}\ngmv: {sequence_column: ${A}}", "comes from a secret manager"),
    ],
)
def test_a_wrong_mapping_is_named(home, text, message):
    home.write(".env", "ENV_STATE=prod\nPROD_A=name\n")
    home.settings(text)
    with pytest.raises(ConfigError, match=message):
        Project.open(home.root)


def test_the_webhook_is_found_by_its_secret_and_hears_of_another_that_is_missing(home, aws):
    posts = []
    with serving(lambda request: (200, posts.append((request.path, json.loads(request.body)["text"])))) as url:
        aws.put("hook", f"{url}/{PLANTED}")
        home.source()
        home.drop(HEADER + "1,Ana,1.00,2026-01-25\n")
        use(home, aws, {"WEBHOOK_URL": "hook", "DATABASE_URL": "missing"})
        failed = home.run("ingest", exits=4)
        use(home, aws, {"WEBHOOK_URL": "hook"})
        done = home.run("ingest")
    assert [path for path, _ in posts] == [f"/{PLANTED}"] * 2
    for text in (failed.stderr, posts[0][1]):
        assert "DATABASE_URL could not be read from AWS Secrets Manager" in text
    assert posts[1][1].startswith("Ingest: 1 loaded")
    assert PLANTED not in failed.stdout + failed.stderr + done.stdout + done.stderr
    assert "runs.db" in home.names("dagster")
    assert not [path for path in home.data.rglob("*") if path.is_file() and PLANTED.encode() in path.read_bytes()]


def test_a_mail_secret_that_cannot_be_read_fails_no_load(home, aws):
    home.source(options="notification_emails=['owner@example.com']")
    home.drop(HEADER + "1,Ana,1.00,2026-01-25\n")
    home.drop(HEADER + "1,Ana,1.00,2026-01-25\n", "t_again.csv")
    use(home, aws, {"SMTP_PASSWORD": "missing"}, SMTP_HOST="127.0.0.1")
    message = home.run("ingest").stderr
    assert ("SMTP_PASSWORD could not be read" in message, "will be tried again" in message, len(home.rows())) == (
        True,
        True,
        1,
    )
