"""Who is calling, and what they may do."""

import hashlib
import hmac
import ipaddress
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass

from platform_assets.core.errors import ConfigError
from platform_assets.web.refusals import Refusal

API_KEY, APPROVER_KEYS, HEADER = "DQVF_API_KEY", "DQVF_APPROVER_KEYS", "X-DQVF-API-Key"
SESSION_SECONDS = 12 * 3600
_MAX_SESSIONS = 1000


@dataclass(frozen=True)
class Caller:
    name: str
    approves: bool = False


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _hashed(secret: str) -> bytes:
    """Hashes are all one length, so comparing them does not reveal how long a key is."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _holders(variables: Mapping[str, str]) -> dict[bytes, Caller]:
    given = []
    api_key = variables.get(API_KEY, "").strip()
    if api_key:
        given.append((api_key, Caller("API key")))
    for number, entry in enumerate(filter(str.strip, variables.get(APPROVER_KEYS, "").split(",")), 1):
        name, _, key = (part.strip() for part in entry.partition(":"))
        if not name or not key:
            raise ConfigError(f"{APPROVER_KEYS}: entry {number} needs a name and a key. Write name:key,name:key.")
        given.append((key, Caller(name, approves=True)))
    if not all(key.isascii() and key.isprintable() for key, _ in given):
        raise ConfigError(
            f"Keys travel in a header, so use printable ASCII for those in {API_KEY} and {APPROVER_KEYS}."
        )
    holders = {_hashed(key): caller for key, caller in given}
    if len(holders) < len(given):
        raise ConfigError(f"A key is used twice in {API_KEY} and {APPROVER_KEYS}. Give each holder their own.")
    return holders


class Access:
    def __init__(self, variables: Mapping[str, str], host: str) -> None:
        self._holders = _holders(variables)
        self._sessions: dict[bytes, tuple[Caller, float]] = {}
        self.local = is_loopback(host)
        self.has_api_key = any(not caller.approves for caller in self._holders.values())
        self.has_approvers = any(caller.approves for caller in self._holders.values())
        if not self.local and not self.has_api_key:
            raise ConfigError(
                f"Reports hold row values, so serving on {host or 'every address'} needs a key. "
                f"Set {API_KEY}, or leave out --host."
            )

    def holder_of(self, key: str) -> Caller | None:
        given = _hashed(key.strip())
        found = [caller for known, caller in self._holders.items() if hmac.compare_digest(known, given)]
        return found[0] if found else None

    def sign_in(self, key: str) -> str:
        """Returns a token for the cookie, so that a browser never stores the key."""
        caller = self.holder_of(key)
        if not caller:
            raise Refusal(401, "That key is not known here. Check it, or ask whoever runs this server for one.")
        if len(self._sessions) >= _MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        token = secrets.token_urlsafe(32)
        self._sessions[_hashed(token)] = caller, time.time() + SESSION_SECONDS
        return token

    def signed_in(self, token: str) -> Caller | None:
        caller, ends = self._sessions.get(_hashed(token), (None, 0.0))
        return caller if time.time() < ends else None

    def sign_out(self, token: str) -> None:
        self._sessions.pop(_hashed(token), None)

    def admit(self, caller: Caller | None, mutating: bool) -> None:
        if not caller and (not self.local or (mutating and self.has_api_key)):
            raise Refusal(401, f"This needs a valid key. Sign in, or send one in the {HEADER} header.")

    def approver(self, caller: Caller | None) -> str:
        if not self.has_approvers:
            raise Refusal(403, f"Nobody may approve yet. Set {APPROVER_KEYS} to name:key,name:key and restart `serve`.")
        if not caller:
            raise Refusal(401, f"A decision needs an approver's key. Sign in with one, or send it in {HEADER}.")
        if not caller.approves:
            raise Refusal(403, f"This key does not have the approver's role. Use one from {APPROVER_KEYS}.")
        return caller.name
