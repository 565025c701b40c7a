"""A mail relay with a certificate of its own, over STARTTLS and implicit TLS."""

import ssl

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from platform_assets.core.state import open_state
from platform_assets.notifications import email, outbox
from platform_assets.notifications.notification import Notification, NotSent
from platform_assets_tests.listeners import Mailbox
from platform_assets_tests.local_http import write_certificate
from platform_assets_tests.servers import free_port


@pytest.fixture(params=["starttls", "implicit"])
def relay(request, home, monkeypatch):
    mailbox, port, context = Mailbox(), free_port(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(write_certificate(home.root / "relay.pem"))
    mailbox.sign_ins = []

    def log_in(server, session, envelope, mechanism, given):
        mailbox.sign_ins.append(bool(server.transport.get_extra_info("ssl_object")))
        return AuthResult(success=True)

    if request.param == "starttls":
        tls = {"tls_context": context, "require_starttls": True}
    else:
        tls = {"ssl_context": context, "auth_require_tls": False}
        monkeypatch.setattr(email, "_IMPLICIT_TLS_PORT", port)
    home.variables(SMTP_HOST="127.0.0.1", SMTP_PORT=port, SMTP_USER="loader", SMTP_PASSWORD="hunter2")
    home.variables(FROM_EMAIL="loader@example.com", DATA_TEAM_EMAIL="data@example.com")
    server = Controller(mailbox, "127.0.0.1", port, authenticator=log_in, **tls)
    server.start()
    yield mailbox
    server.stop()


def test_the_password_and_the_mail_go_only_to_a_relay_that_the_ca_file_vouches_for(home, relay):
    write_certificate(home.root / "another.pem")
    home.write("notes.txt", "no certificate")
    for variables, cause in [
        ({}, "certificate is not trusted.*SMTP_CA_FILE"),
        ({"SMTP_CA_FILE": "another.pem"}, "certificate is not trusted"),
        ({"SMTP_CA_FILE": "typo.pem"}, "SMTP_CA_FILE cannot be read"),
        ({"SMTP_CA_FILE": "notes.txt"}, "SMTP_CA_FILE cannot be read"),
        ({"SMTP_CA_FILE": "relay.pem", "SMTP_HOST": "localhost"}, "Hostname mismatch"),
    ]:
        home.variables(**variables)
        with pytest.raises(NotSent, match=cause):
            email.try_signing_in(email.settings_of(home.project))
    assert relay.sign_ins == []

    home.variables(SMTP_HOST="127.0.0.1")
    state = open_state(home.project)
    outbox.put(state, "key", Notification("email", "Hello", "Text"))
    assert outbox.flush(state, home.project) == []
    assert (relay.sign_ins, [mail["Subject"] for _, mail in relay.received]) == ([True], ["Hello"])
