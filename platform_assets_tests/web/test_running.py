import subprocess

import requests

from platform_assets.web.migrations import launches
from platform_assets_tests.home import COMMAND


def test_run_report_waits_for_the_pdf_of_a_config_in_the_given_folders(home, move, serve):
    home.write("configs/other.yml", move.config.read_text())
    web = serve(config_dir=home.root / "configs", report_dir=home.root / "out")
    answer = web.post("/api/run-report", config="other.yml", instruction="", force=True).json()
    assert (answer["state"], answer["differences"], answer["started_by"]) == ("finished", 4, "local user")
    assert [(each["config"], each["run_id"]) for each in web.get("/api/go-live").json()] == [
        ("configs/other.yml", answer["runId"])
    ]
    assert web.get(answer["downloadUrl"]).content == (home.root / f"out/{answer['runId']}.pdf").read_bytes()


def test_a_run_outlives_its_server_counts_to_the_limit_and_says_why_it_could_not_start(home, serve, monkeypatch):
    monkeypatch.setattr(launches, "MAX_CONCURRENT_RUNS", 1)
    home.write("migrations/bad.yml", "tabels: []")
    with subprocess.Popen([*COMMAND, "serve", "--port=0"], cwd=home.root, stderr=subprocess.PIPE, text=True) as first:
        try:
            url = first.stderr.readline().split()[-1]
            run_id = requests.post(f"{url}/api/run", json={"config": "bad.yml"}, timeout=30).json()["runId"]
        finally:
            first.kill()
    web = serve()
    assert web.get(f"/api/run/{run_id}").json()["state"] == "running"
    assert web.post("/api/run", config="bad.yml").status_code == 429
    assert web.ended(run_id)["state"] == "not_started"
    assert "tabels" in web.get(f"/report/{run_id}").text
    assert web.get("/api/status").json()["running"] == 0


def test_a_rejection_records_the_keys_holder_and_the_reason_as_text(keys, move, serve):
    web, _ = serve(), move.validate("r")
    body = {"decision": "rejected", "reason": "--force; $(true) é", "approved_by": "someone else"}
    assert web.post("/api/approve/r", "dba-secret", **body).status_code == 202
    assert web.post("/api/approve/r", "lead-secret", decision="approved", reason="at once").status_code == 409
    assert web.ended("r")["state"] == "rejected"
    (decision,) = web.get("/api/run/r").json()["human_review_history"]
    assert (decision["approved_by"], decision["reason"]) == ("dba", body["reason"])
    assert (decision["authenticated"], decision["caveats"]) == (True, [])
    assert web.post("/api/approve/r", "lead-secret", decision="approved", reason="late").status_code == 409


def test_an_approval_of_findings_that_have_changed_is_refused(keys, move, serve):
    web, _ = serve(), move.validate("r")
    shown = web.get("/api/run/r").json()["findings_digest"]
    move.target.run("delete from t where id = 4")
    move.validate("r")
    answer = web.post("/api/approve/r", "lead-secret", decision="approved", reason="known", digest=shown)
    assert (answer.status_code, "Reload" in answer.json()["error"]) == (409, True)
    assert web.get("/api/run/r").json()["human_review_history"] == []


def test_an_approval_that_cannot_run_leaves_the_run_paused_and_says_why(keys, move, serve):
    web, _ = serve(), move.validate("r")
    move.configure("tabels: []")
    web.post("/api/approve/r", "lead-secret", decision="approved", reason="known")
    progress = web.ended("r")
    assert (progress["state"], progress["decision_lost"], "tabels" in progress["log"]) == ("paused", True, True)
    assert "was not recorded" in web.get("/report/r").text


def test_a_misspelt_table_in_an_instruction_starts_nothing(home, move, serve):
    move.fill("create table orders (id integer primary key)")
    move.configure("tables: [{name: t, pk: id}, {name: orders, pk: id}]")
    web = serve()
    answer = web.post("/api/run", config="move.yml", instruction="reconcile ordres")
    assert (answer.status_code, "Did you mean orders?" in answer.json()["error"]) == (422, True)
    assert "Did you mean orders?" in home.run("validate", "-i", "all but ordrs", exits=4).stderr
    assert web.get("/api/runs").json() == []
    said = home.run("validate", "-i", "reconcile invoices", "--run-id", "r", exits=2).stderr
    assert "singles out no table, so all of these are checked: t, orders." in said
    assert "singles out no table" in web.get("/report/r").text


def test_a_port_that_is_taken_is_reported_plainly(home, serve):
    assert "Change --host or --port" in home.run("serve", "--port", serve().port, exits=4).stderr
