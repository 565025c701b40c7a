"""Atomic file writes: a reader sees a file's old content or its new content, even after a power cut."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temp file to write, which then replaces `path`. The caller must hold a lock on `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_file = path.with_name(f".{os.fsencode(path.name)[:200].decode(errors='ignore')}.draft")
    try:
        yield temp_file
        move(temp_file, path)
    finally:
        temp_file.unlink(missing_ok=True)


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    _sync(source)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with replacing(target) as temp_file:
            shutil.copy2(source, temp_file)
        source.unlink()
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
