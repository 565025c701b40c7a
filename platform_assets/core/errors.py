"""Errors that stop work. An expected outcome, such as a rejected file, is returned as a value instead."""

import errno

# A network share or a busy disk returns these errors now and then.
_TRANSIENT = {errno.EIO, errno.EAGAIN, errno.EBUSY, errno.ESTALE, errno.ETIMEDOUT, errno.ECONNRESET, errno.EHOSTDOWN}


class CouldNotRun(Exception):
    """The message names the cause and the way forward. The command line exits 4."""


class ConfigError(CouldNotRun):
    """A setting, a source or an argument is wrong, so trying again cannot help."""


class MissingExtra(ConfigError):
    def __init__(self, what: str, extra: str) -> None:
        super().__init__(
            f"{what} needs a library that is not installed. Install this package with its `{extra}` extra: "
            f'from a clone, pip install ".[{extra}]".'
        )


class Unavailable(CouldNotRun):
    """Something outside is busy or down, so trying again may help."""


class Dropped(Unavailable):
    """A server could not be reached, or went away in the middle of some work."""


class BadData(Exception):
    """Only `Platform` raises it, where the command line exits 1 with no result to return: gold is held, for one."""


class NewerFormat(CouldNotRun):
    def __init__(self, what: object, found: int, known: int) -> None:
        super().__init__(
            f"{what} is in format {found}, and this release reads up to format {known}. "
            "Nothing was changed. Upgrade platform-assets."
        )


def is_transient(error: BaseException) -> bool:
    """Whether the error is worth an immediate retry."""
    return isinstance(error, Dropped) or (isinstance(error, OSError) and error.errno in _TRANSIENT)
