import re
from typing import get_args

import pytest
import requests

from platform_assets.web.app import ROUTERS
from platform_assets.web.migrations.run_index import RunIndex
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.access import HEADER, Access
from platform_assets.web.security.keys import Right
from platform_assets.web.security.rights import rights_of

ROUTES = [(method, route) for router in ROUTERS for route in router.routes for method in route.methods]
CHANGES = [(method, route) for method, route in ROUTES if method != "GET" and route.path != "/api/session"]
VARIABLES = {
    "api": {"DQVF_API_KEY": "api-key"},
    "reader": {"CONSOLE_READER_KEYS": "Rita:reader-key"},
    "corrector": {"CONSOLE_CORRECTOR_KEYS": "Carl:corrector-key"},
    "approver": {"DQVF_APPROVER_KEYS": "Abe:approver-key"},
}
OF_A_KEY = {
    "api": {"read", "validate"},
    "reader": {"read"},
    "corrector": {"read", "validate", "correct"},
    "approver": {"read", "validate", "approve"},
}


def granted(access, key):
    found = set()
    for right in get_args(Right):
        try:
            access.require(access.holder_of(key), right)
        except Refusal:
            continue
        found.add(right)
    return found


def send(web, method, route, key):
    content_type = "application/octet-stream" if method == "PUT" else "application/json"
    url = web.url + re.sub("{[^}]+}", "1", route.path)
    body = None if method == "GET" else b"{}"
    return requests.request(method, url, data=body, headers={HEADER: key, "Content-Type": content_type}, timeout=60)


def test_every_route_that_changes_something_asks_for_a_right():
    assert CHANGES
    assert [route.path for _, route in CHANGES if not rights_of(route.dependant) - {"read"}] == []


def test_a_reader_changes_nothing_and_a_stranger_reads_nothing(people, serve):
    web = serve()
    assert {(route.path, send(web, method, route, "rita-secret").status_code) for method, route in CHANGES} == {
        (route.path, 403) for _, route in CHANGES
    }
    answered = {route.path for method, route in ROUTES if send(web, method, route, None).status_code != 401}
    assert answered == {"/sign-in", "/api/session"}


@pytest.mark.parametrize(
    ("kinds", "keyless_on_loopback"),
    [
        ("", "read validate correct"),
        ("approver", "read validate"),
        ("api", "read"),
        ("api approver", "read"),
        ("corrector", "read"),
        ("corrector approver", "read"),
        ("reader", ""),
        ("api reader corrector approver", ""),
    ],
)
def test_what_each_key_and_no_key_may_do(kinds, keyless_on_loopback):
    variables = {name: value for kind in kinds.split() for name, value in VARIABLES[kind].items()}
    for host, keyless in (("127.0.0.1", set(keyless_on_loopback.split())), ("0.0.0.0", set())):
        if kinds or keyless:
            access = Access(variables, host)
            assert granted(access, "wrong") == keyless
            for kind, rights in OF_A_KEY.items():
                assert granted(access, f"{kind}-key") == keyless | (rights if kind in kinds else set()), (host, kind)


def test_someone_in_two_lists_has_the_rights_of_both_under_their_name():
    access = Access({"CONSOLE_CORRECTOR_KEYS": "Ann:anns-key", "DQVF_APPROVER_KEYS": "Ann:anns-key"}, "0.0.0.0")
    assert {access.require(access.holder_of("anns-key"), right) for right in get_args(Right)} == {"Ann"}


def test_a_body_must_have_its_methods_type_and_size(home, serve):
    home.write("platform.yaml", "console: {upload_mb: 1}")
    web, as_json, as_bytes = serve(), "application/json", "application/octet-stream"
    for method, content_type, size, status in (
        ("PUT", as_bytes, 2**20, 404),
        ("PUT", as_bytes, 2**20 + 1, 413),
        ("PUT", as_json, 2, 415),
        ("PUT", "multipart/form-data", 2, 415),
        ("POST", as_bytes, 2, 415),
        ("POST", "application/x-www-form-urlencoded", 2, 415),
        ("DELETE", as_json, 40_000, 413),
    ):
        headers = {"Content-Type": content_type}
        answer = requests.request(method, f"{web.url}/api/nothing", data=b"x" * size, headers=headers, timeout=60)
        assert answer.status_code == status, (method, content_type, size)


@pytest.mark.parametrize("kind", [RuntimeError, OSError])
def test_an_unexpected_error_gives_a_clean_answer_and_shows_no_key(people, serve, monkeypatch, caplog, kind):
    def fail(*arguments):
        raise kind(f"lost {'carl'}-secret at postgresql://me:{'hunter'}2@db/shop")

    monkeypatch.setattr(RunIndex, "runs", fail)
    web = serve()
    answer, page = web.get("/api/runs", "rita-secret"), web.get("/migrations", "rita-secret", {"Accept": "text/html"})
    assert (answer.status_code, list(answer.json()), page.status_code) == (500, ["error"], 500)
    assert ("This cannot be shown" in page.text, "Content-Security-Policy" in page.headers) == (True, True)
    written = answer.text + page.text + caplog.text
    assert ("lost ***" in written, "-secret" in written.replace("'carl'}-secret", ""), "hunter2" in written) == (
        True,
        False,
        False,
    )
