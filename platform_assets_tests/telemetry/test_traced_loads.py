"""The spans of real loads, from the command line and from a run that Dagster starts."""

import subprocess

from platform_assets_tests.home import HEADER
from platform_assets_tests.servers import free_port

ANA, BAD = HEADER + "1,Anastasia,1.00,2026-01-25\n", "2,Joaquim,plenty,2026-01-25\n"
ERROR = 2


def under(spans, parent):
    """Each span below `parent`, by its path."""
    found = {}
    for span in spans:
        if span.parent_span_id == parent.span_id:
            found |= {span.name: span} | {f"{span.name}/{path}": each for path, each in under(spans, span).items()}
    return found


def test_a_run_has_a_span_for_each_file_and_stage(home, receiver):
    home.source(options="validation_error_threshold=0.5, audit_query='select count(*) as one from {table}'")
    home.source(name="u", options="audit_query='select max(name) as named from {table}'")
    for name, text in {"t_1.csv": ANA + BAD, "t_2.csv": ANA + BAD, "u.csv": ANA}.items():
        home.drop(text, name)
    result = home.run("ingest", exits=1, WEBHOOK_URL=f"http://127.0.0.1:{free_port()}/hunter2")

    spans = receiver.spans
    (run,) = [span for span in spans if not span.parent_span_id]
    assert (run.name, run.facts["files"], run.facts["status"]) == ("ingest_files", 3, "rejected")
    assert {(span.trace_id, span.facts["dagster.run_id"]) for span in spans} == {(run.trace_id, home.log()[0].run_id)}
    files = {span.facts["file"]: span for span in spans if span.parent_span_id == run.span_id}
    assert {name: (span.facts["status"], span.status.code) for name, span in files.items()} == {
        "t_1.csv": ("loaded", 0),
        "t_2.csv": ("duplicate", 0),
        "u.csv": ("rejected", ERROR),
    }
    stages = under(spans, files["t_1.csv"])
    assert set(stages) == {"read and validate", "commit", "commit/merge", "commit/merge/audit", "move"}
    read = stages["read and validate"].facts
    assert (read["rows_read"], read["rows_invalid"], stages["commit/merge"].facts["inserted"]) == (2, 1, 1)
    assert under(spans, files["u.csv"])["commit/merge/audit"].status.code == ERROR
    assert [record.span_id for record in receiver.logs if record.severity_text == "WARNING"] == [run.span_id]
    assert "Anastasia" in result.stdout + result.stderr  # The audit's message quotes it.
    assert [word for word in (b"Anastasia", b"Joaquim", b"plenty", b"hunter2") if word in receiver.raw] == []


def test_a_run_that_dagster_starts_is_traced_and_a_refusing_receiver_does_not_fail_it(home, receiver):
    receiver.status = 500
    home.source()
    home.drop(ANA)
    home.settings("ingest: {quiet_seconds: 0}")
    command = ["dagster", "job", "execute", "-m", "platform_assets.definitions", "-j", "ingest_files"]
    subprocess.run(command, cwd=home.root, env=home.environment, check=True, capture_output=True, timeout=120)
    (load,) = home.log()
    assert {"ingest_files", "file", "merge"} <= {span.name for span in receiver.spans}
    assert (load.status, {span.facts["dagster.run_id"] for span in receiver.spans}) == ("loaded", {load.run_id})
