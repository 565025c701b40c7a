"""Sends a notification as plain-text email, so that nothing from a file can be markup."""

import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from email.header import Header
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from pathlib import Path

from platform_assets.core.config.deployment import Mail, read_variables
from platform_assets.core.project import Project
from platform_assets.core.wording import printable
from platform_assets.notifications.notification import Notification, NotSent

TIMEOUT_SECONDS = 15
_IMPLICIT_TLS_PORT = 465
_NO_SUCH_MAILBOX = (550, 551, 553)
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def settings_of(project: Project) -> Mail:
    """A relative SMTP_CA_FILE is in the project's folder, wherever the command was started."""
    mail = read_variables(Mail, project.variables)
    if not mail.smtp_ca_file:
        return mail
    return mail.model_copy(update={"smtp_ca_file": str(project.root / Path(mail.smtp_ca_file).expanduser())})


@contextmanager
def _signed_in(mail: Mail) -> Iterator[smtplib.SMTP]:
    if not mail.smtp_host or not mail.from_email:
        raise NotSent("set both SMTP_HOST and FROM_EMAIL")
    try:
        with _connected(mail.smtp_host, mail.smtp_port, _tls_context(mail)) as server:
            if mail.smtp_user and mail.smtp_password:
                if not isinstance(server.sock, ssl.SSLSocket) and mail.smtp_host not in _THIS_MACHINE:
                    raise NotSent("the server offers no TLS, so the password was not sent")
                server.login(mail.smtp_user, mail.smtp_password.get_secret_value())
            yield server
    except smtplib.SMTPAuthenticationError:
        raise NotSent("the server refused SMTP_USER and SMTP_PASSWORD") from None
    except ssl.SSLCertVerificationError as error:
        raise NotSent(
            f"the server's certificate is not trusted ({error.verify_message.rstrip('.')}). It must name SMTP_HOST, "
            "and come from a public authority or from one in SMTP_CA_FILE"
        ) from None
    except UnicodeError:
        raise NotSent("SMTP_USER and SMTP_PASSWORD must be ASCII") from None
    except (OSError, ValueError) as error:
        raise NotSent(f"{type(error).__name__}: {error}") from None


def try_signing_in(mail: Mail) -> None:
    with _signed_in(mail) as server:
        server.noop()


def send(mail: Mail, notification: Notification, only: tuple[str, ...] = ()) -> None:
    """`only` limits a retry to the addresses that the first attempt missed."""
    with _signed_in(mail) as server:
        try:
            refused = _deliver(server, mail, notification, only)
        except smtplib.SMTPRecipientsRefused as error:
            refused = error.recipients
            if any(code == 421 for code, _ in refused.values()):  # It hung up, and never saw the other addresses.
                raise NotSent("the server is closing down") from None
    if refused:
        gone = tuple(address for address, (code, _) in refused.items() if code in _NO_SUCH_MAILBOX)
        raise NotSent(f"the server refused {', '.join(refused)}", tuple(refused.keys() - gone), gone)


def _deliver(
    server: smtplib.SMTP, mail: Mail, notification: Notification, only: tuple[str, ...]
) -> dict[str, tuple[int, bytes]]:
    """A server that will never take the attachment, for its size or its type, still gets the text."""
    try:
        return server.send_message(_message(mail, notification), to_addrs=only or None)
    except (smtplib.SMTPDataError, smtplib.SMTPSenderRefused) as error:
        if not notification.attachment or error.smtp_code < 500:
            raise
    text = f"The mail server refused the attachment, so use the links below.\n\n{notification.text}"
    return _deliver(server, mail, replace(notification, text=text, attachment=None), only)


def _tls_context(mail: Mail) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=mail.smtp_ca_file)
    except OSError as error:
        raise NotSent(f"SMTP_CA_FILE cannot be read as a file of PEM certificates ({error.strerror})") from None
    if mail.smtp_ca_file:
        # Python 3.13's defaults differ from 3.11's in both. The file may hold just the relay's own certificate, and
        # home-made ones often lack the extensions that strict checking asks for.
        context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
    return context


def _connected(host: str, port: int, context: ssl.SSLContext) -> smtplib.SMTP:
    if port == _IMPLICIT_TLS_PORT:
        return smtplib.SMTP_SSL(host, port, timeout=TIMEOUT_SECONDS, context=context)
    server = smtplib.SMTP(host, port, timeout=TIMEOUT_SECONDS)
    try:
        server.ehlo()
        if server.has_extn("starttls"):
            server.starttls(context=context)
    except BaseException:
        server.close()
        raise
    return server


def _message(mail: Mail, notification: Notification) -> EmailMessage:
    message = EmailMessage()
    subject = printable(" ".join(notification.subject.split()))  # A file's name may hold a line break.
    if "=?" in subject:  # The library would decode that, and write out whatever headers it stands for.
        message.set_raw("Subject", Header(subject, "utf-8", header_name="Subject").encode())
    else:
        message["Subject"] = subject
    message["From"], message["To"] = mail.from_email, ", ".join(notification.to) or mail.data_team_email
    if mail.data_team_email and notification.to:
        message["Cc"] = mail.data_team_email
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=parseaddr(str(mail.from_email))[1].rpartition("@")[2])
    message.set_content(notification.text, cte="quoted-printable")
    attachment = notification.attachment
    if attachment:
        maintype, subtype = attachment.media_type.split("/")
        message.add_attachment(attachment.content, maintype=maintype, subtype=subtype, filename=attachment.name)
    return message
