"""Whether two servers can hash their own rows so that the hashes compare, and by which expressions.

Equal hashes must mean equal values, and a key must fall in the same bucket on both sides. Equal values with unequal
hashes cost only time: their bucket is fetched, and compared by value.
"""

import re
from collections.abc import Mapping

from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import TEXTS, ColumnMetadata
from platform_assets.migration.connectors.sql import Hashes, HashingConnector
from platform_assets.migration.snapshot.pairing import Pair, Pairing
from platform_assets.migration.snapshot.types.arrays import element_type

_DIGITS = 3
BUCKETS = 16**_DIGITS
_PRIME = 4093  # Just under BUCKETS. Keys that rise in steps of 2 or 10 still reach every bucket.
_SUMMED_DIGITS = 15


def hashes_of(pairing: Pairing, connectors: Mapping[str, Connector], algorithm: str) -> dict[str, Hashes] | None:
    """The hash expressions by side, or None if the two sides' hashes would not compare."""
    servers = {side: each for side, each in connectors.items() if isinstance(each, HashingConnector)}
    if len(servers) < len(connectors) or any(type(pair.source) is not type(pair.target) for pair in pairing.pairs):
        return None
    is_one_engine = type(servers["source"]) is type(servers["target"])
    return (_native if is_one_engine else _portable)(pairing, servers, algorithm)


def _columns(pairs: list[Pair], side: str) -> list[ColumnMetadata]:
    return [getattr(pair, side) for pair in pairs]


def _native(pairing: Pairing, servers: Mapping[str, HashingConnector], algorithm: str) -> dict[str, Hashes] | None:
    if not all(map(_read_alike, pairing.pairs)) or not all(
        pair.source.type == pair.target.type or pair.source.kind in ("integer", "text") for pair in pairing.identity
    ):
        return None
    return {
        side: Hashes(
            server.bucket_of(_columns(pairing.identity, side), BUCKETS),
            server.row_hash(_columns(pairing.pairs, side), algorithm),
        )
        for side, server in servers.items()
    }


def _read_alike(pair: Pair) -> bool:
    """Whether the same text from both columns is the same value. An array's elements are read by their type."""
    elements = {element_type(pair.source), element_type(pair.target)}
    return pair.source.kind == pair.target.kind and len(elements) == 1


def _portable(pairing: Pairing, servers: Mapping[str, HashingConnector], algorithm: str) -> dict[str, Hashes] | None:
    key, found = pairing.identity, {}
    if not all(map(_render_alike, pairing.pairs)) or not all(
        pair.source.kind == pair.target.kind and pair.source.kind in ("integer", "text", "char", "uuid", "date")
        for pair in key
    ):
        return None
    for side, server in servers.items():
        fields = {pair.slot: server.portable_fields(getattr(pair, side)) for pair in pairing.pairs}
        if not all(fields.values()):
            return None
        if [pair.source.kind for pair in key] == ["integer"]:
            bucket = f"abs(mod({server.quote(getattr(key[0], side).name)}, {_PRIME}))"
        else:
            bucket = server.portable_hash([each for pair in key for each in fields[pair.slot]], "md5", _DIGITS)
        row = [each for own in fields.values() for each in own]
        found[side] = Hashes(bucket, server.portable_hash(row, algorithm, _SUMMED_DIGITS))
    return found


def _render_alike(pair: Pair) -> bool:
    kinds = {pair.source.kind, pair.target.kind}
    if kinds <= {"integer", "decimal", "boolean"}:
        return _scale(pair.source) is not None and _scale(pair.source) == _scale(pair.target)
    return len(kinds) == 1 or kinds == TEXTS


def _scale(column: ColumnMetadata) -> str | None:
    if column.kind != "decimal":
        return "0"
    found = re.search(r"\(\d+,(\d+)\)", column.type)
    return found[1] if found else None
