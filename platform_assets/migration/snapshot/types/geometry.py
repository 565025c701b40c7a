"""Shapes as well-known text (WKT), from MySQL's stored bytes and from PostgreSQL's own geometric types."""

import re
import struct
from contextlib import suppress
from io import BytesIO
from typing import Any

from platform_assets.migration.connectors.normalization import number

_NAMES = ("POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION")
_SRID_BYTES = 4
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?")
_PAIR = re.compile(r"\(([^(),]+),([^(),]+)\)")
_SIMPLE_SHAPE = re.compile(r"(POINT|LINESTRING|POLYGON)\(\(?([^()]+)\)?\)")


def from_mysql(text: str) -> str:
    """MySQL stores an SRID, which is left out, and then well-known binary."""
    with suppress(ValueError, KeyError, struct.error, RecursionError):
        return "".join(_shape(BytesIO(bytes.fromhex(text.removeprefix("\\x"))[_SRID_BYTES:])))
    return text


def _shape(stream: BytesIO) -> tuple[str, str]:
    order = "<" if stream.read(1) == b"\1" else ">"

    def read(layout: str) -> tuple[Any, ...]:
        return struct.unpack(order + layout, stream.read(struct.calcsize(order + layout)))

    def points(count: int) -> str:
        return "(" + ",".join(" ".join(map(number, read("dd"))) for _ in range(count)) + ")"

    name = dict(enumerate(_NAMES, 1))[read("I")[0]]
    if name == "POINT":
        return name, points(1)
    (count,) = read("I")
    if name == "LINESTRING":
        return name, points(count)
    if name == "POLYGON":
        parts = [points(*read("I")) for _ in range(count)]
    elif name == "GEOMETRYCOLLECTION":
        parts = ["".join(_shape(stream)) for _ in range(count)]
    elif name == "MULTIPOINT":
        parts = [_shape(stream)[1].strip("()") for _ in range(count)]
    else:
        parts = [_shape(stream)[1] for _ in range(count)]
    return name, f"({','.join(parts)})" if parts else " EMPTY"


def from_postgresql(text: str, type_: str) -> str:
    points = [f"{number(float(x))} {number(float(y))}" for x, y in _PAIR.findall(text)]
    if not points:
        return text
    if type_ == "point":
        return f"POINT({points[0]})"
    if text.startswith("(") and points[0] != points[-1]:  # A polygon or a closed path leaves its last side implied.
        points.append(points[0])
    return f"POLYGON(({','.join(points)}))" if type_ == "polygon" else f"LINESTRING({','.join(points)})"


def from_text(text: str) -> str:
    if not text.upper().startswith(_NAMES):
        return text
    tight = re.sub(r" ?([(),]) ?", r"\1", " ".join(text.upper().split()))
    tight = re.sub(
        r"MULTIPOINT\(((?:\([^()]+\),?)+)\)", lambda found: f"MULTIPOINT({re.sub('[()]', '', found[1])})", tight
    )
    return _NUMBER.sub(lambda found: number(float(found[0])), tight)


def to_postgresql(text: str, type_: str) -> str | None:
    """None if that type cannot hold the shape."""
    found = _SIMPLE_SHAPE.fullmatch(text)
    if not found or found[1] != {"point": "POINT", "polygon": "POLYGON"}.get(type_, "LINESTRING"):
        return None
    points = ",".join(f"({point.replace(' ', ',')})" for point in found[2].split(","))
    return {"point": points, "polygon": f"({points})"}.get(type_, f"[{points}]")
