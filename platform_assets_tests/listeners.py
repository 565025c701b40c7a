"""A real SMTP server and a webhook on a local HTTP server, which a project is set up to tell."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from platform_assets_tests.servers import free_port


class Mailbox:
    def __init__(self):
        self.received, self.refuses, self.takes_attachments = [], set(), True

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone"):
            return "550 No such user"
        if address in self.refuses:
            return "450 Try later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if not self.takes_attachments and b"Content-Disposition: attachment" in envelope.content:
            return "552 No attachments"
        self.received.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"


@contextmanager
def listening(home):
    world = SimpleNamespace(mailbox=Mailbox(), posts=[], status=200)

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            world.posts += [body["text"]] * (world.status == 200)
            self.send_response(world.status)
            self.end_headers()

    def log_in(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"hunter2", handled=False)

    smtp = Controller(world.mailbox, "127.0.0.1", free_port(), authenticator=log_in, auth_require_tls=False)
    smtp.start()
    with HTTPServer(("127.0.0.1", 0), Hook) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        variables = {
            "SMTP_HOST": "127.0.0.1",
            "SMTP_PORT": smtp.port,
            "SMTP_USER": "loader",
            "SMTP_PASSWORD": "hunter2",
            "FROM_EMAIL": "loader@example.com",
            "DATA_TEAM_EMAIL": "data@example.com",
            "WEBHOOK_URL": f"http://127.0.0.1:{http.server_port}/hunter2",
        }
        home.write(
            ".env",
            "ENV_STATE=prod\nSMTP_PORT=1\n" + "".join(f"PROD_{name}={value}\n" for name, value in variables.items()),
        )
        home.source(options="notification_emails=['owner@example.com'], validation_error_threshold=0.5")
        yield world
        http.shutdown()
    smtp.stop()
