"""The checks on loading under the real daemon, as the UI's own API reports them."""

import os
import signal
import subprocess
import time
from contextlib import suppress

import pytest
import requests

from platform_assets_tests.home import COMMAND, HEADER
from platform_assets_tests.ingestion.test_pull import ORDERS, declare, pull
from platform_assets_tests.servers import free_port

ACCEPTED, UNMATCHED = (["bronze", "f"], "files_accepted"), (["inbox", "files"], "no_unmatched_files")
CHECKS = """query($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode { assetChecksOrError {
  ... on AssetChecks { checks { name executionForLatestMaterialization { status } } } } } } }"""
RUNS = "{ runsOrError { ... on Runs { results { status tags { key value } } } } }"
LAUNCH = "mutation($run: ExecutionParams!) { launchRun(executionParams: $run) { __typename } }"


def eventually(read):
    deadline = time.monotonic() + 240
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            if found := read():
                return found
        time.sleep(1)
    pytest.fail("The daemon did not get there.")


class UI:
    def __init__(self, url):
        self.url = url

    def query(self, query, **variables):
        answer = requests.post(f"{self.url}/graphql", json={"query": query, "variables": variables}, timeout=120).json()
        assert "errors" not in answer
        return answer["data"]

    def check(self, path, name):
        checks = self.query(CHECKS, key={"path": path})["assetNodeOrError"].get("assetChecksOrError", {})
        found = [each["executionForLatestMaterialization"] for each in checks.get("checks", []) if each["name"] == name]
        return (found[0] or {}).get("status") if found else None

    def outcome(self, number):
        """Waits for the run of this number to end."""

        def ended():
            runs = self.query(RUNS)["runsOrError"]["results"][::-1]
            return [run for run in runs[number - 1 : number] if run["status"] in ("SUCCESS", "FAILURE")]

        (run,) = eventually(ended)
        return {tag["key"]: tag["value"] for tag in run["tags"]}["platform_assets/outcome"]

    def launch(self, job, config=None, **selection):
        selector = {"repositoryLocationName": "platform_assets", "repositoryName": "__repository__", "jobName": job}
        run = {"selector": selector | selection, "runConfigData": config or {}}
        assert self.query(LAUNCH, run=run)["launchRun"]["__typename"] == "LaunchRunSuccess"


@pytest.fixture
def ui(home):
    declare(home)
    pull(home, ORDERS)
    (home.root / "sources/t.py").rename(home.root / "sources/copy.py")
    home.settings("ingest: {quiet_seconds: 0}\ngmv: {enabled: false}")
    home.source(name="f")
    port = free_port()
    process = subprocess.Popen([*COMMAND, "dev", "--port", str(port)], cwd=home.root, start_new_session=True)
    yield UI(f"http://127.0.0.1:{port}")
    process.send_signal(signal.SIGINT)
    try:
        process.wait(60)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)


def test_checks_stay_red_until_their_cause_is_gone(home, ui):
    good = HEADER + "1,Ana,1,2026-01-25\n"
    home.load(good, "f_good.csv")
    stray = home.drop("stray", "notes.txt")
    home.drop(HEADER + "2,Bia,abc,2026-01-25\n", "f_bad.csv")
    assert ui.outcome(1) == "nothing loaded: 1 rejected"
    assert (ui.check(*ACCEPTED), ui.check(*UNMATCHED)) == ("FAILED", "FAILED")

    execute = [{"assetKey": {"path": ACCEPTED[0]}, "name": ACCEPTED[1]}]
    ui.launch("ingest_files", assetSelection=[], assetCheckSelection=execute)
    assert (ui.outcome(2), ui.check(*ACCEPTED)) == ("nothing loaded: checks only", "FAILED")

    stray.unlink()
    home.drop(good, "f_copy.csv")
    assert (ui.outcome(3), ui.check(*ACCEPTED)) == ("nothing loaded: 1 duplicate", "FAILED")
    assert ui.check(*UNMATCHED) == "SUCCEEDED"

    ui.launch("undo_load", {"ops": {"take_back": {"config": {"load_id": 2}}}})
    assert (ui.outcome(4), ui.check(*ACCEPTED)) == ("1 undone", "FAILED")

    home.run("loads", "undo", 3)
    assert (ui.outcome(5), ui.check(*ACCEPTED)) == ("nothing loaded: 1 dismissed", "SUCCEEDED")

    home.run("loads", "undo", 1)
    assert ui.check(["warehouse", "t"], "equals_origin") == "FAILED"
