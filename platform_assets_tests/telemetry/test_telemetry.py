import ast
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from platform_assets import telemetry
from platform_assets.core.errors import ConfigError, MissingExtra
from platform_assets.core.project import Project
from platform_assets.telemetry import otlp
from platform_assets_tests.servers import free_port

log = logging.getLogger("platform_assets.test")


def work(home):
    with telemetry.run(home.project, "job", "run-1"), telemetry.span("file", file="t.csv"):
        log.info("Reading.")


def test_a_log_record_is_tied_to_its_span_across_threads(home, receiver, monkeypatch):
    # Or pytest would keep the odd name in its report, which its workers cannot send.
    monkeypatch.setattr(logging.getLogger("platform_assets"), "propagate", False)

    def read(name):
        with telemetry.span("file", file=name):
            log.info("%s: %s read, %d bad.", name, "1,200 rows", 3)

    with telemetry.run(home.project, "job", "run-1"), ThreadPoolExecutor(2) as pool:
        list(pool.map(telemetry.in_current_span(read), ["a.csv", "b\udcff.csv"]))
    *files, root = receiver.spans
    assert ({span.parent_span_id for span in files}, root.parent_span_id) == ({root.span_id}, b"")
    names = {(span.trace_id, span.span_id): span.facts["file"] for span in files}
    assert {names[record.trace_id, record.span_id]: record.body.string_value for record in receiver.logs} == {
        name: f"{name}: 1,200 rows read, 3 bad." for name in ("a.csv", "b\\udcff.csv")
    }
    assert {each.facts["dagster.run_id"] for each in receiver.spans + receiver.logs} == {"run-1"}
    assert receiver.tokens == {"Bearer hunter2"}


def test_the_text_of_an_exception_is_never_sent(home, receiver):
    error = ValueError("João's password")

    def fail():
        log.warning("%s failed: %s", error, str(error), exc_info=error)
        log.error(error)
        raise error

    with pytest.raises(ValueError, match="João"), telemetry.run(home.project, "job", "run-1"):
        telemetry.traced("merge")(fail)()
    assert [(span.facts["status"], span.status.message) for span in receiver.spans] == [("failed", "ValueError")] * 2
    assert [record.body.string_value for record in receiver.logs] == ["ValueError failed: [withheld]", "ValueError"]
    assert b"password" not in receiver.raw


def test_each_log_call_has_fixed_text_since_only_arguments_can_be_withheld():
    calls = {
        f"{path.name}:{node.lineno}": node.args[0]
        for path in Path(telemetry.__file__).parents[1].rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(getattr(node.func, "value", None), "id", None) == "log"
        if node.func.attr in ("info", "warning", "error", "exception", "critical")
    }
    assert calls
    assert [place for place, text in calls.items() if not isinstance(text, ast.Constant)] == []


@pytest.mark.parametrize("failure", ["dead", None, 401, 503])
def test_a_failing_receiver_costs_one_warning(home, receiver, monkeypatch, caplog, failure):
    monkeypatch.setattr(otlp, "WAIT_SECONDS", 0.4)
    if failure == "dead":
        monkeypatch.setenv("OPEN_TELEMETRY_TRACE_ENDPOINT", f"http://127.0.0.1:{free_port()}/v1/traces")
    else:
        receiver.status = failure
    work(home)
    assert caplog.text.count("did not reach the OpenTelemetry receiver") == 1


def test_a_run_ends_without_waiting_for_a_flush_that_hangs(home, receiver, monkeypatch, caplog):
    monkeypatch.setattr(otlp, "WAIT_SECONDS", 0.4)
    released, flushed = threading.Event(), threading.Event()
    shutdown = otlp.TracerProvider.shutdown

    def hang(provider):
        released.wait(60)  # With no timeout, a run that did wait would hang the suite.
        shutdown(provider)
        flushed.set()

    monkeypatch.setattr(otlp.TracerProvider, "shutdown", hang)
    work(home)
    ended_first = not flushed.is_set()
    released.set()
    flushed.wait()
    assert ended_first
    assert caplog.text.count("did not reach the OpenTelemetry receiver") == 1


def test_a_token_that_cannot_be_fetched_only_warns(home, receiver, caplog):
    home.settings("secrets: {gcp: [OPEN_TELEMETRY_AUTHORIZATION_TOKEN]}")  # What it holds is no secret's name.
    work(home)
    assert (receiver.raw, home.project.deployment.database_url) == (b"", None)
    assert "OPEN_TELEMETRY_AUTHORIZATION_TOKEN could not be read" in caplog.text


def test_the_extra_is_needed_unless_the_flag_is_off(home, receiver, monkeypatch):
    monkeypatch.setitem(sys.modules, otlp.__name__, None)
    with pytest.raises(MissingExtra, match="otel"):
        work(home)
    monkeypatch.setenv("OPEN_TELEMETRY_FLAG", "false")
    work(home)
    assert receiver.raw == b""


def test_an_endpoint_must_be_a_url(home, monkeypatch):
    monkeypatch.setenv("OPEN_TELEMETRY_LOG_ENDPOINT", "127.0.0.1:4318")
    with pytest.raises(ConfigError, match="OPEN_TELEMETRY_LOG_ENDPOINT: give the whole URL"):
        Project.open(home.root)


def test_with_no_endpoint_a_load_imports_no_optional_library(home):
    home.source()
    home.drop("id,name,amount,day\n1,Ana,1.00,2026-01-25\n")
    command = [sys.executable, "-X", "importtime", "-m", "platform_assets", "ingest"]
    imported = subprocess.run(command, cwd=home.root, capture_output=True, text=True, check=True).stderr
    assert " platform_assets.telemetry\n" in imported
    assert [name for name in ("opentelemetry", "boto3", "azure.keyvault", "secretmanager") if name in imported] == []


def test_spans_lost_to_a_full_queue_cost_one_warning(home, receiver, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "1")
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1")
    with telemetry.run(home.project, "job", "run-1"):
        for _ in range(200):
            with telemetry.span("file"):
                pass
    assert (len(receiver.spans) < 200, caplog.text.count("did not reach")) == (True, 1)
