"""Removes passwords from the error messages of drivers and servers."""

import re
from collections.abc import Iterable, Mapping
from os import fsencode
from urllib.parse import quote, unquote

# In a URL, or as `password=...` in a URL's query or in a string of keywords. Unquoted, it runs up to the next keyword.
PASSWORDS = re.compile(
    r"://[^:/@]*:(.*)@|(?:password|passwd|pwd)\s*=\s*"
    r"(?:\{((?:[^}]|}})*)}|'((?:[^'\\]|\\.)*)'|([^;&\s]*(?:[;&\s]+[^;&\s=]++(?!\s*=))*))",
    re.I | re.S,
)
_SECRET_NAME = re.compile(r"PASSWORD|PASSWD|SECRET|TOKEN|_(KEYS?|PASS|PWD)$|CONNECTION_STRING|WEBHOOK", re.I)
_URL = re.compile(r"://\S+")
# Where a word starts, also after an escape such as %3A or \n.
_START = r"(?:(?<![^\W_])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[nrt]))"

_known_secrets: set[str] = set()  # Every secret that this process has read, from any source.


def passwords_in(connection: str) -> list[str]:
    return [part for match in PASSWORDS.findall(connection) for part in match if part]


def redacted(text: str, passwords: Iterable[str | None]) -> str:
    encodings = {
        encoded
        for each in filter(None, passwords)
        for encoded in (each, unquote(each), quote(fsencode(each)), quote(fsencode(each), safe=""), repr(each)[1:-1])
    }
    # A driver that misreads a URL quotes pieces of it.
    pieces = {piece for each in encodings for piece in re.split(r"[@/:?#;&\s]", each) if len(piece) > 2}
    for secret in sorted(encodings | pieces, key=len, reverse=True):
        text = re.sub(rf"{_START}{re.escape(secret)}(?![^\W_])", "***", text)
    return text


def register_secret(value: str) -> None:
    _known_secrets.update(passwords_in(value) or [value])


def register_secrets_among(variables: Mapping[str, str]) -> None:
    for name, value in variables.items():
        _known_secrets.update(passwords_in(value))
        if _SECRET_NAME.search(name) and len(value) > 3:
            _known_secrets.add(value)


def without_secrets(text: str) -> str:
    """Redacts every known secret. This is for the text of an unexpected error, which could quote anything."""
    in_urls = [password for url in _URL.findall(text) for password in passwords_in(url)]
    return redacted(text, [*_known_secrets.copy(), *in_urls])
