"""Signs in to an SSH server, whose host key must be known beforehand."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey
from paramiko.pkey import UnknownKeyType

from platform_assets.core.config.deployment import Sftp
from platform_assets.core.errors import ConfigError, CouldNotRun

DEFAULT_PORT = 22

# Paramiko logs a traceback for each error that it also raises.
_log = logging.getLogger(f"{__name__}.transport")
_log.addHandler(logging.NullHandler())
_log.propagate = False


@dataclass(frozen=True)
class Server:
    user: str
    host: str
    port: int
    timeout: float  # For how many seconds it may be silent.

    @property
    def name(self) -> str:
        """As known_hosts has it."""
        return self.host if self.port == DEFAULT_PORT else f"[{self.host}]:{self.port}"


class _RefuseUnknownHost(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        raise ConfigError(
            f"The host key of {hostname} is not known, so no credentials were sent. It shows {key.fingerprint}. "
            "Get the key from the server's owner, and put it in SFTP_HOST_KEY or the file in SFTP_KNOWN_HOSTS."
        )


def sign_in(client: paramiko.SSHClient, server: Server, settings: Sftp) -> None:
    """Uses only the given key and password, never an agent or the user's own keys."""
    if not settings.sftp_password and not settings.sftp_private_key_file:
        raise ConfigError(f"To sign in to {server.name}, set SFTP_PRIVATE_KEY_FILE or SFTP_PASSWORD.")
    client.set_log_channel(_log.name)
    client.set_missing_host_key_policy(_RefuseUnknownHost())
    _trust_host_keys(client.get_host_keys(), server, settings)
    try:
        client.connect(
            server.host,
            server.port,
            server.user,
            password=settings.sftp_password.get_secret_value() if settings.sftp_password else None,
            pkey=_private_key(settings),
            allow_agent=False,
            look_for_keys=False,
            timeout=server.timeout,
            banner_timeout=server.timeout,
            auth_timeout=server.timeout,
            channel_timeout=server.timeout,
        )
    except paramiko.BadHostKeyException as error:
        raise CouldNotRun(
            f"The host key of {server.name} is not the expected one, so no credentials were sent. It shows "
            f"{error.key.fingerprint}. Ask the server's owner whether it has changed before you replace yours."
        ) from None
    except paramiko.AuthenticationException:
        raise CouldNotRun(
            f"{server.name} did not let {server.user} sign in. Check SFTP_PRIVATE_KEY_FILE or SFTP_PASSWORD."
        ) from None


def _trust_host_keys(trusted: paramiko.HostKeys, server: Server, settings: Sftp) -> None:
    if settings.sftp_host_key:
        entry = _parse(f"{server.name} {settings.sftp_host_key}")
        if not entry:
            raise ConfigError("SFTP_HOST_KEY cannot be read. Give the key's type and the key, like ssh-ed25519 AAAA...")
        trusted.add(server.name, entry.key.get_name(), entry.key)
        return
    path = Path(settings.sftp_known_hosts or "~/.ssh/known_hosts").expanduser()
    try:
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError as error:
        raise ConfigError(
            f"The host key of {server.name} cannot be checked against {path} ({error.strerror}). "
            "Set SFTP_HOST_KEY or SFTP_KNOWN_HOSTS."
        ) from None
    # Paramiko's own loader does not know the markers @revoked and @cert-authority.
    revoked = {word for line in lines if line.lstrip().startswith("@revoked") for word in line.split()}
    for entry in map(_parse, lines):
        if entry and entry.key.get_base64() not in revoked:
            for name in entry.hostnames:
                trusted.add(name, entry.key.get_name(), entry.key)


def _parse(line: str) -> HostKeyEntry | None:
    if not line.lstrip().startswith(("#", "@")):
        with suppress(InvalidHostKey, paramiko.SSHException, ValueError):
            return HostKeyEntry.from_line(" ".join(line.split()))
    return None


def _private_key(settings: Sftp) -> paramiko.PKey | None:
    if not settings.sftp_private_key_file:
        return None
    secret = settings.sftp_private_key_passphrase
    passphrase = secret.get_secret_value().encode() if secret else None
    try:
        # Paramiko declares text, but hands the passphrase to a library that takes only bytes.
        return paramiko.PKey.from_path(settings.sftp_private_key_file, passphrase)  # type: ignore[arg-type]
    except (
        OSError,
        ValueError,
        TypeError,
        UnsupportedAlgorithm,
        paramiko.SSHException,
        UnknownKeyType,
    ) as error:
        # The value is left out, since someone may have given the key itself.
        raise ConfigError(
            f"The key in SFTP_PRIVATE_KEY_FILE cannot be read ({type(error).__name__}). "
            "Check its path, and SFTP_PRIVATE_KEY_PASSPHRASE."
        ) from None
