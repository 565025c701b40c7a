"""Takes passwords out of what a driver or a server says."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote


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
