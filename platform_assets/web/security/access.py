"""Who is calling, and what they may do."""

import hmac
import ipaddress
import secrets
import time
from collections.abc import Mapping

from platform_assets.core.errors import ConfigError
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.keys import (
    API_KEY,
    APPROVER_KEYS,
    CORRECTOR_KEYS,
    READER_KEYS,
    RIGHTS,
    Caller,
    Right,
    hashed,
    holders_in,
)

HEADER = "X-DQVF-API-Key"
SESSION_SECONDS = 12 * 3600
LOCAL_USER = "local user"  # The name on a change that needed no key.
_MAX_SESSIONS = 1000
# For each right: the variable that hands it out, who has it, and what it is for.
_ROLES: dict[Right, tuple[str, str, str]] = {
    "read": (READER_KEYS, "reader", "read"),
    "validate": (CORRECTOR_KEYS, "corrector", "start a run"),
    "correct": (CORRECTOR_KEYS, "corrector", "change data"),
    "approve": (APPROVER_KEYS, "approver", "approve"),
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _keyless_rights(is_local: bool, variables_set: set[str]) -> set[Right]:
    """What needs no key. A server on loopback starts out open, as Dagster's UI is, and each kind of key closes more."""
    if not is_local or READER_KEYS in variables_set:
        return set()
    if not variables_set:
        return {"read", "validate", "correct"}
    return {"read", "validate"} if variables_set == {APPROVER_KEYS} else {"read"}


class Access:
    def __init__(self, variables: Mapping[str, str], host: str) -> None:
        self._holders = holders_in(variables)
        self._sessions: dict[bytes, tuple[Caller, float]] = {}
        self.local = is_loopback(host)
        self.has_keys = bool(self._holders)
        variables_set = {name for name in RIGHTS if variables.get(name, "").strip()}
        self._keyless = _keyless_rights(self.local, variables_set)
        if not self.local and not self.has_keys:
            raise ConfigError(
                f"The console shows row values, so serving on {host or 'every address'} needs a key. "
                f"Set {READER_KEYS} or {API_KEY}, or leave out --host."
            )

    def holder_of(self, key: str) -> Caller | None:
        given = hashed(key.strip())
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
        self._sessions[hashed(token)] = caller, time.time() + SESSION_SECONDS
        return token

    def signed_in(self, token: str) -> Caller | None:
        caller, ends = self._sessions.get(hashed(token), (None, 0.0))
        return caller if time.time() < ends else None

    def sign_out(self, token: str) -> None:
        self._sessions.pop(hashed(token), None)

    def allows(self, caller: Caller | None, right: Right) -> bool:
        return right in self._keyless or (caller is not None and right in caller.rights)

    def anyone_may(self, right: Right) -> bool:
        return right in self._keyless or any(right in holder.rights for holder in self._holders.values())

    def require(self, caller: Caller | None, right: Right) -> str:
        """Returns the name to record with what the caller does."""
        if self.allows(caller, right):
            return caller.name if caller else LOCAL_USER
        variable, role, action = _ROLES[right]
        if not self.anyone_may(right):
            raise Refusal(403, f"Nobody may {action} yet. Set {variable} to name:key,name:key and restart `serve`.")
        if not caller:
            raise Refusal(401, f"You need a valid key to {action}. Sign in, or send one in the {HEADER} header.")
        raise Refusal(403, f"This key does not have the {role}'s role. Use one from {variable}.")
