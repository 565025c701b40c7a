"""The keys that the project's variables hand out, and the rights that come with each."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from platform_assets.core.errors import ConfigError
from platform_assets.core.redaction import register_secret

Right = Literal["read", "validate", "correct", "approve"]

API_KEY = "DQVF_API_KEY"
READER_KEYS, CORRECTOR_KEYS, APPROVER_KEYS = "CONSOLE_READER_KEYS", "CONSOLE_CORRECTOR_KEYS", "DQVF_APPROVER_KEYS"
RIGHTS: dict[str, frozenset[Right]] = {
    API_KEY: frozenset({"read", "validate"}),
    READER_KEYS: frozenset({"read"}),
    CORRECTOR_KEYS: frozenset({"read", "validate", "correct"}),
    APPROVER_KEYS: frozenset({"read", "validate", "approve"}),
}


@dataclass(frozen=True)
class Caller:
    name: str
    rights: frozenset[Right]


def hashed(secret: str) -> bytes:
    """Hashes are all one length, so comparing them does not reveal how long a key is."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _entries(variable: str, text: str) -> Iterator[tuple[str, str]]:
    """Yields each name and its key."""
    if variable == API_KEY:
        if text.strip():
            yield "API key", text.strip()
        return
    for number, entry in enumerate(filter(str.strip, text.split(",")), 1):
        name, _, key = (part.strip() for part in entry.partition(":"))
        if not name or not key:
            raise ConfigError(f"{variable}: entry {number} needs a name and a key. Write name:key,name:key.")
        yield name, key


def holders_in(variables: Mapping[str, str]) -> dict[bytes, Caller]:
    """By the hash of the key. Someone who is in two lists, with the same name and key, has the rights of both."""
    holders: dict[bytes, Caller] = {}
    for variable, rights in RIGHTS.items():
        for name, key in _entries(variable, variables.get(variable, "")):
            register_secret(key)
            if not (key.isascii() and key.isprintable()):
                raise ConfigError(f"Keys travel in a header, so use printable ASCII for those in {variable}.")
            holder = holders.get(hashed(key), Caller(name, rights))
            if holder.name != name:
                raise ConfigError(
                    f"A key in {variable} is used twice, by {holder.name} and {name}. Give each holder their own."
                )
            holders[hashed(key)] = Caller(name, holder.rights | rights)
    return holders
