"""What this machine has already proved or explained of a metric. Each file can be deleted, and is then computed again.

A file starts with a hash of its content and of a key, which names all that the content depends on, its format included.
So one that is torn, damaged or made for something else counts as absent.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from platform_assets.metrics.lake import Lake

_HASH_BYTES = 32


def path_of(lake: Lake, name: str) -> Path:
    return lake.project.work.joinpath("metric_caches", lake.naming.metric, name)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hash(key: object, content: bytes) -> bytes:
    return hashlib.sha256(ascii(key).encode() + content).digest()


def read(lake: Lake, name: str, key: object) -> bytes | None:
    with suppress(OSError):
        stored = path_of(lake, name).read_bytes()
        content = stored[_HASH_BYTES:]
        if stored[:_HASH_BYTES] == _hash(key, content):
            return content
    return None


def write(lake: Lake, name: str, key: object, content: bytes) -> None:
    path = path_of(lake, name)
    with suppress(OSError):  # A reader may have no right to write.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_hash(key, content) + content)


def to_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def to_table(content: bytes) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()
