"""What the secret managers share: how long to wait for one, and the ways that a fetch fails.

A library's own error text is never passed on. It can quote the secret's name, which may be a value put there by mistake.
"""

from platform_assets.core.errors import ConfigError, CouldNotRun, Unavailable

TIMEOUT_SECONDS = 4


def error_for_status(status: int | None) -> CouldNotRun:
    """Returns the error for an HTTP status. None means that there was no response."""
    if status == 404:
        return ConfigError("there is no secret of that name. Set the variable to the name of one that exists.")
    if status in (401, 403):
        return ConfigError("access was denied. Check the credentials, and that they may read this secret.")
    if status is None:
        return Unavailable("it could not be reached. Check its address and the network, then try again.")
    if status == 429 or status >= 500:
        return Unavailable(f"it answered {status}. Try again later.")
    return ConfigError(f"it answered {status}. Check that the secret is enabled and has a value.")


def text_of(value: str | bytes | None) -> str:
    try:
        text = value.decode() if isinstance(value, bytes) else value or ""
    except UnicodeError:
        raise ConfigError("the secret is not UTF-8 text. Store it as text.") from None
    # A secret made with `echo` or from a file ends in a line break.
    text = text.rstrip("\r\n")
    if not text:
        # An empty DATABASE_URL would count as unset, and silently send loads to the embedded warehouse.
        raise ConfigError("the secret is empty. Give it a value, or unset the variable.")
    return text
