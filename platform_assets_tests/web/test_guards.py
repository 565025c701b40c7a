import shutil
from contextlib import closing
from http.client import HTTPConnection

import pytest
import requests

from platform_assets.core.errors import ConfigError
from platform_assets.web.site import Site

READS = (
    *("/", "/report/r", "/report/r/differences", "/download/r.pdf", "/api/status", "/api/runs"),
    *("/migrations", "/api/go-live", "/openapi.json"),
    *("/api/run/r", "/api/run/r/progress", "/api/run/r/differences"),
)
APPROVAL = {"decision": "approved", "reason": "known"}


def test_with_no_keys_approving_says_what_to_set(move, serve):
    web, _ = serve(), move.validate("r")
    answer = web.post("/api/approve/r", **APPROVAL)
    assert (answer.status_code, "Set DQVF_APPROVER_KEYS" in answer.json()["error"]) == (403, True)
    assert "DQVF_APPROVER_KEYS" in web.get("/report/r").text


def test_on_loopback_a_key_guards_writing_and_only_an_approver_decides(keys, move, serve):
    web, _ = serve(), move.validate("r")
    assert {web.get(path).status_code for path in READS} == {200}
    for path in ("/api/run", "/api/run-report", "/api/approve/r"):
        assert {web.post(path, key, config="move.yml").status_code for key in (None, "wrong", "é")} == {401}
    assert web.post("/api/approve/r", "api-secret", **APPROVAL).status_code == 403
    assert web.post("/api/approve/r", "lead-secret", decision="approved", reason=" ").status_code == 422
    assert web.post("/api/approve/r", "lead-secret", decision="maybe", reason="x").status_code == 422
    assert web.get("/api/run/r").json()["human_review_history"] == []


def test_approvers_keys_alone_still_guard_a_decision(home, move, serve):
    home.variables(DQVF_APPROVER_KEYS="lead:lead-secret")
    assert serve().post(f"/api/approve/{move.validate().run_id}", **APPROVAL).status_code == 401


def test_off_loopback_every_route_needs_a_key_or_a_sign_in(keys, move, serve):
    web, _ = serve(host="0.0.0.0"), move.validate("r")
    assert {web.get(path).status_code for path in (*READS, "/download/r.repair.sql")} == {401}
    assert {web.get(path, "api-secret").status_code for path in READS} == {200}
    assert 'type="password"' in web.get("/report/r", headers={"Accept": "text/html"}).text
    assert web.post("/api/session").status_code == 422
    with requests.Session() as browser:
        assert browser.post(f"{web.url}/api/session", json={"key": "wrong"}).status_code == 401
        cookie = browser.post(f"{web.url}/api/session", json={"key": "dba-secret"}).headers["Set-Cookie"]
        assert ("HttpOnly" in cookie, "SameSite=strict" in cookie, "dba-secret" in cookie) == (True, True, False)
        assert "dba (approver)" in browser.get(web.url).text
        browser.delete(f"{web.url}/api/session")
    assert web.get("/api/runs", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "reports.example"])
def test_another_address_is_refused_without_the_api_key(home, host):
    with pytest.raises(ConfigError, match="or DQVF_API_KEY"):
        Site(home.project, host)


@pytest.mark.parametrize("given", ["s3cret", "a:s3cret,b:s3cret", "a:s3cret,b:", "a:s3creté"])
def test_an_error_in_the_keys_is_reported_without_them(home, given):
    home.variables(DQVF_APPROVER_KEYS=given)
    with pytest.raises(ConfigError, match="DQVF_APPROVER_KEYS") as raised:
        Site(home.project)
    assert "s3cret" not in str(raised.value)


def test_another_sites_page_can_neither_start_nor_read(move, serve):
    web = serve()
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "127.0.0.1.other.example"},
    ):
        assert web.post("/api/run", headers=headers, config="move.yml").status_code == 403, headers
        assert web.get("/api/runs", headers=headers).status_code == 403, headers
    assert web.post("/api/run", headers={"Content-Type": "text/plain"}, config="move.yml").status_code == 415
    followed_link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert web.post("/api/run", headers=followed_link, config="move.yml").status_code == 403
    assert web.get("/api/runs", headers=followed_link).json() == []


def test_a_bad_request_starts_nothing(move, serve):
    web = serve()
    assert web.post("/api/run", config="move.yml", instruction="x" * 40_000).status_code == 413
    for wrong in ({"force": "no"}, {"instruction": "a\0"}, {"instruction": "\ud800"}, {"froce": True}):
        assert web.post("/api/run", config="move.yml", **wrong).status_code == 422, wrong
    as_json = {"headers": {"Content-Type": "application/json"}, "timeout": 10}
    assert requests.post(f"{web.url}/api/run", "{", **as_json).status_code == 422
    assert requests.post(f"{web.url}/api/run", iter([b"{}"]), **as_json).status_code == 411
    assert web.get("/api/runs").json() == []
    assert {web.get(path).status_code for path in ("/docs", "/redoc")} == {404}


def test_a_config_name_stays_in_its_folder(home, move, serve):
    outside = home.write("outside.yml", move.config.read_text())
    (home.root / "migrations/link.yml").symlink_to(outside)
    web = serve()
    for name in ("../outside.yml", str(outside), "link.yml", "--help", ""):
        assert web.post("/api/run", config=name).json()["error"].endswith("has move.yml."), name


def test_a_run_id_stays_in_its_folder(home, move, serve):
    move.validate("r")
    shutil.copytree(home.data / "migrations/r", home.root / "outside")
    (home.data / "migrations/link").symlink_to(home.root / "outside")
    (home.data / "reports/link.json").symlink_to(shutil.copy(home.data / "reports/r.json", home.data / "out.json"))
    (home.data / "reports/r.pdf").unlink()
    (home.data / "reports/r.pdf").symlink_to(home.write("outside.pdf", "private"))
    web = serve()
    for path in (
        *("/api/run/link", "/download/r.pdf", "/api/run/..", "/api/run/..%2Fout", "/report/%00"),
        *("/download/..%2F..%2Foutside.pdf", "/static/../app.py", f"/report/{'x' * 300}"),
    ):
        with closing(HTTPConnection("127.0.0.1", web.port)) as connection:  # It sends a path as it is given.
            connection.request("GET", path)
            assert connection.getresponse().status == 404, path
    assert [each["run_id"] for each in web.get("/api/runs").json()] == ["r"]
