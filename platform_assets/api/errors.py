"""What a call of the library raises, where the command line would print an error."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from platform_assets.core.errors import BadData, CouldNotRun
from platform_assets.core.redaction import without_secrets


@contextmanager
def plain_errors() -> Iterator[None]:
    """An error of the disk becomes `CouldNotRun`, and so does an unforeseen one whose traceback holds a secret."""
    try:
        yield
    except (CouldNotRun, BadData):
        raise
    except OSError as error:
        raise CouldNotRun(without_secrets(str(error))) from None
    except Exception as error:
        trace = traceback.format_exc()
        if without_secrets(trace) == trace:
            raise
        raise CouldNotRun(without_secrets(f"Unexpected {type(error).__name__}: {error}")) from None
