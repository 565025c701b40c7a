"""Takes passwords out of what a driver or a server says."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote

_SECRET_NAME = re.compile(r"PASSWORD|SECRET|TOKEN|_KEYS?$|CONNECTION_STRING|WEBHOOK")
_IN_URL = re.compile(r"://[^:/@\s]*:(\S+)@")


def redacted(text: str, passwords: Iterable[str | None]) -> str:
    spellings = {
        spelt
        for each in filter(None, passwords)
        for spelt in (each, unquote(each), quote(each), quote(each, safe=""), repr(each)[1:-1])
    }
    # A driver that misreads a URL quotes pieces of it.
    pieces = {piece for each in spellings for piece in re.split(r"[@/:?#;&\s]", each) if len(piece) > 2}
    for secret in sorted(spellings | pieces, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    return text


def without_secrets(text: str, variables: Mapping[str, str]) -> str:
    """For the words of an error that no one foresaw, which could quote anything."""
    named = [value for name, value in variables.items() if _SECRET_NAME.search(name) and len(value) > 3]
    in_urls = _IN_URL.findall("\n".join([text, *variables.values()]))
    return redacted(text, [*named, *in_urls])
