"""Email and the webhook, on a real SMTP server and a local HTTP server."""

import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import openpyxl
import pytest

from platform_assets.core import limits
from platform_assets.core.config.deployment import Webhook
from platform_assets.notifications import outbox, webhook
from platform_assets.notifications.notification import Notification
from platform_assets.services import alerts, ingest
from platform_assets.services.sources import sources_of
from platform_assets_tests.home import HEADER
from platform_assets_tests.listeners import listening
from platform_assets_tests.servers import free_port

ANA, BAD = HEADER + "1,Ana,1.00,2026-01-25\n", "2,João,<b>abc,2026-01-25\n"


@pytest.fixture
def world(home):
    with listening(home) as world:
        yield world


def send_waiting(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(outbox.time, "time", lambda: 2**32)
        return alerts.notify(home.project, sources_of(home.project))


def test_owners_hear_of_each_faulty_file_and_the_webhook_of_the_run(home, world):
    files = {
        "t_1.csv": ANA,
        "t_2 <!channel>\nBcc: x.csv": ANA,
        "t_3.csv": HEADER + BAD,
        "t_4.csv": ANA + BAD.replace("2,", "3,", 1),
    }
    for name, text in files.items():
        home.drop(text, name)
    home.run("ingest", exits=1)
    assert [to for to, _ in world.mailbox.received] == [["owner@example.com", "data@example.com"]] * 3
    duplicate, rejected, partly = (message for _, message in world.mailbox.received)
    assert (duplicate["Subject"], duplicate["Bcc"]) == ("t_2 <!channel> Bcc: x.csv was a duplicate", None)
    assert (partly["Subject"], rejected.get_body().get_content_type()) == (
        "t_4.csv loaded without 1 bad row",
        "text/plain",
    )
    for part in ('Row 2: id "2", name "João", amount "<b>abc"', "this is not a number", "send the whole file again"):
        assert part in rejected.get_body().get_content()
    (post,) = world.posts
    assert post.startswith("Ingest: 2 loaded, 1 duplicate, 1 rejected\n")
    assert ("&lt;!channel&gt;" in post, "João" in post) == (True, False)
    assert "1 bad. http://127.0.0.1:4173/files/loads/4" in post


def test_a_failed_send_fails_no_load_shows_no_secret_and_goes_out_later_just_once(home, world, monkeypatch):
    world.status, world.mailbox.refuses = 503, {"data@example.com"}
    home.drop(ANA + BAD)
    said = home.run("ingest").stderr
    assert ("it answered 503" in said, "refused data@example.com" in said, "hunter2" in said) == (True, True, False)
    assert len(alerts.notify(home.project, sources_of(home.project))) == 2
    world.status, world.mailbox.refuses = 200, set()
    assert send_waiting(home, monkeypatch) == send_waiting(home, monkeypatch) == []
    assert [to for to, _ in world.mailbox.received] == [["owner@example.com"], ["data@example.com"]]
    assert (len(world.posts), len(home.log())) == (1, 1)
    assert not [path for path in home.data.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_mail_survives_a_crash_between_a_commit_and_its_notice(home, world, monkeypatch):
    home.load(HEADER + BAD, "t_before_mail_was_on.csv")
    with home.stores() as stores:
        alerts.expect_mail(home.project, stores.state, "a-test")
    home.project.warehouse.unlink()  # And load ids start again.
    home.drop(HEADER + BAD)
    home.ingest(run_id="a-test")
    send_waiting(home, monkeypatch)
    assert [message["Subject"] for _, message in world.mailbox.received] == ["t.csv was rejected"]


def test_a_fault_of_the_platform_goes_to_the_webhook_and_not_to_the_owners(home, world):
    home.drop(ANA)
    home.run("ingest", exits=4, DATABASE_URL=f"postgresql://loader:hunter2@127.0.0.1:{free_port()}/db")
    (post,) = world.posts
    assert (post.startswith("ingest_files could not run"), "hunter2" in post, world.mailbox.received) == (
        True,
        False,
        [],
    )


def test_the_demo_uses_no_ones_database_or_webhook(home, world, tmp_path):
    url = home.project.variables["WEBHOOK_URL"]
    home.run(
        "--project", tmp_path / "demo", "demo", WEBHOOK_URL=url, DATABASE_URL=f"postgresql://127.0.0.1:{free_port()}/db"
    )
    assert (world.posts, (tmp_path / "demo/data/warehouse.duckdb").exists()) == ([], True)


def test_an_address_that_no_longer_exists_is_reported_once_and_given_up(home, world, monkeypatch):
    home.source(options="notification_emails=['gone@example.com']")
    home.drop(HEADER + BAD)
    home.run("ingest", exits=1)
    assert (send_waiting(home, monkeypatch), [to for to, _ in world.mailbox.received]) == ([], [["data@example.com"]])
    assert sum("gone@example.com" in post for post in world.posts) == 1


def test_a_post_that_comes_too_fast_is_made_again():
    statuses = [429, 200]

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(statuses.pop(0))
            self.send_header("Retry-After", "1")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        webhook.send(Webhook(WEBHOOK_URL=f"http://127.0.0.1:{http.server_port}"), Notification("webhook", "a", "b"))
        http.shutdown()
    assert statuses == []


def test_owners_hear_of_a_file_with_no_rows_and_the_webhook_can_be_kept_to_errors(home, world):
    def run(name):
        project = home.project
        ingest.load_files(project, ingest.find_files(project, sources_of(project)), name)

    home.variables(WEBHOOK_EVENTS="errors")
    home.drop(HEADER)
    run("first")
    assert [message["Subject"] for _, message in world.mailbox.received] == ["t.csv has no rows"]
    assert world.posts == []
    home.drop(ANA)
    run("second")
    home.source("id: int")
    home.drop("id\n1\n")
    run("third")
    assert [post.splitlines()[0] for post in world.posts] == ["Ingest: 1 source could not load"]


def test_log_level_hides_what_is_below_it(home, world):
    world.status = 503
    home.drop(ANA)
    assert "it answered 503" not in home.run("ingest", LOG_LEVEL="error").stderr
    assert "it answered 503" in alerts.notify(home.project, [])[0]


def mail_of(home, world, text, name="t.csv"):
    home.drop(text, name)
    ingest.load_files(home.project, ingest.find_files(home.project, sources_of(home.project)), name)
    return world.mailbox.received[-1][1] if world.mailbox.received else None


def test_the_attached_rows_outlast_a_retry_and_load_once_corrected(home, world, monkeypatch):
    world.mailbox.refuses = {"owner@example.com", "data@example.com"}
    assert mail_of(home, world, ANA + BAD) is None
    with home.stores() as stores:  # As an earlier release queued it.
        notice = {"channel": "email", "subject": "old", "text": "old", "to": ["owner@example.com"]}
        stores.state.write("outbox", "old", {"notice": notice, "tries": 0, "retry_at": 0, "only": []})
    world.mailbox.refuses = set()
    assert send_waiting(home, monkeypatch) == []
    old, mail = (message for _, message in world.mailbox.received)
    text = mail.get_body().get_content()
    assert (old["Subject"], "http://127.0.0.1:4173/files/loads/1" in text, "`" in text) == ("old", True, False)

    (attached,) = mail.iter_attachments()
    book, corrected = openpyxl.load_workbook(io.BytesIO(attached.get_content())), io.BytesIO()
    book.active["C2"] = "2.50"
    book.save(corrected)
    home.load(corrected.getvalue(), attached.get_filename())
    assert (home.rows()[1], home.dlq()) == ("2|João|2.50|2026-01-25", [])


def test_rows_that_cannot_be_attached_are_linked(home, world, monkeypatch):
    many = "".join(f"{number},Ana,bad,2026-01-25\n" for number in range(limits.ATTACHED_ROWS + 5))
    text = mail_of(home, world, HEADER + many).get_content()
    for part in ("And 4,995 more", "at most 5,000 rows and 2 MB", "/files/sources/t/bad-rows?load=1"):
        assert part in text

    world.mailbox.takes_attachments = False
    assert "refused the attachment" in mail_of(home, world, ANA + BAD, "t_2.csv").get_content()
