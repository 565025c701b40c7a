"""MongoDB. A collection is read twice: once to learn every field and its types, and once for the values."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from platform_assets.core.connections import CONNECT_SECONDS
from platform_assets.core.errors import ConfigError
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors import normalization
from platform_assets.migration.connectors.batching import row_batches
from platform_assets.migration.connectors.connector import Connector, texts
from platform_assets.migration.connectors.metadata import ColumnMetadata, Documents, TableMetadata, ValueKind
from platform_assets.migration.snapshot.canonical import ColumnReading

# Past this many, nested fields are compared as part of their parent alone. An object used as a map has endless ones.
MAX_NESTED_FIELDS = 2000
_ABSENT = object()

# By Python type: MongoDB's name for it, and its kind.
_TYPES: dict[str, tuple[str, ValueKind]] = {
    "str": ("string", "text"),
    "ObjectId": ("objectId", "text"),
    "int": ("int", "integer"),
    "Int64": ("long", "integer"),
    "float": ("double", "float"),
    "Decimal128": ("decimal", "decimal"),
    "bool": ("bool", "boolean"),
    "datetime": ("date", "timestamp"),
    "DatetimeMS": ("date", "timestamp"),
    "UUID": ("uuid", "uuid"),
    "bytes": ("binData", "binary"),
    "Binary": ("binData", "binary"),
    "dict": ("object", "json"),
    "list": ("array", "json"),
}


class MongoDB(Connector):
    dialect, extra = "postgres", "mongodb"

    def __init__(self, endpoint: Endpoint) -> None:
        import pymongo

        super().__init__(endpoint)
        given = {"port": endpoint.port, "username": endpoint.user, "password": endpoint.secret, "tls": endpoint.ssl}
        options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        self._client: Any = pymongo.MongoClient(
            endpoint.url or endpoint.host or "localhost",
            serverSelectionTimeoutMS=CONNECT_SECONDS * 1000,
            uuidRepresentation="standard",
            datetime_conversion="DATETIME_AUTO",
            **options,
        )
        try:
            self._database = self._client[endpoint.database] if endpoint.database else self._client.get_database()
            self.tables(None)
        except pymongo.errors.PyMongoError as error:
            self.close()
            if "default database" in str(error):
                raise ConfigError(
                    "The MongoDB connection_string names no database. Set `database` beside it."
                ) from None
            raise ConnectionError(
                str(error).partition(" (configured timeouts")[0].partition(", full error")[0]
            ) from None

    def close(self) -> None:
        self._client.close()

    def _list_names(self, types: list[str]) -> list[str]:
        found = self._database.list_collections(nameOnly=True, authorizedCollections=True)
        return sorted(
            each["name"] for each in found if each["type"] in types and not each["name"].startswith("system.")
        )

    def tables(self, schema: str | None) -> list[str]:
        return self._list_names(["collection"])

    def views(self, schema: str | None) -> list[str]:
        return self._list_names(["view", "timeseries"])

    def describe(self, name: str, schema: str | None) -> TableMetadata:
        seen: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        truncated: set[tuple[str, ...]] = set()

        def scan(document: dict[str, Any], parent: tuple[str, ...]) -> None:
            for field, value in document.items():
                path = (*parent, field)
                if path not in seen and parent and len(seen) >= MAX_NESTED_FIELDS:
                    truncated.add(parent)
                    continue
                seen[path][type(value).__name__] += 1
                if type(value) is dict:
                    scan(value, path)

        total = 0
        for document in self._database[name].find():
            total += 1
            scan(document, ())
        paths = [path for path in seen if not any(path[:at] in truncated for at in range(1, len(path)))]
        columns = [_column(path, seen[path], total) for path in paths] or [_column(("_id",), Counter(), 0)]
        return TableMetadata(name, None, tuple(columns), (("_id",),) if name in self.tables(None) else None)

    def batches(self, table: TableMetadata, readings: Sequence[ColumnReading]) -> Iterator[Sequence[pl.Series]]:
        # In order of _id, a document that is updated meanwhile is still read once.
        with self._database[table.name].find(
            sort=[("_id", 1)] if table.unique_keys else None, allow_disk_use=True
        ) as cursor:
            yield from map(texts, row_batches([_text(each, reading) for reading in readings] for each in cursor))


def _column(path: tuple[str, ...], types: Counter[str], total: int) -> ColumnMetadata:
    documents = Documents(path, absent=total - types.total(), null=types.pop("NoneType", 0))
    held = Counter[str]()
    for name, number in types.items():
        held[_TYPES.get(name, (name,))[0]] += number
    kinds = {_TYPES.get(name, (name, "text"))[1] for name in types}
    kind: ValueKind = "decimal" if len(kinds) > 1 and kinds <= {"integer", "float", "decimal"} else "mixed"
    if len(held) <= 1 or kinds == {"integer"}:
        kind = kinds.pop() if kinds else "unknown"
    type_ = " and ".join(f"{name} ({number:,})" if kind == "mixed" else name for name, number in sorted(held.items()))
    return ColumnMetadata(".".join(path), kind, type_, ".".join(path[:-1]) or None, documents)


def _text(document: Any, reading: ColumnReading) -> str | None:
    assert reading.column.documents
    for field in reading.column.documents.path:
        document = document.get(field, _ABSENT) if type(document) is dict else _ABSENT
    if document is _ABSENT or (document is None and reading.form != "tagged"):
        return None
    value = _plain(document, tagged=reading.form == "tagged")
    return normalization.structure(value) if reading.form in ("json", "tagged") else normalization.plain(value)


def _plain(value: Any, tagged: bool, nested: bool = False) -> Any:
    """Converts BSON's own types. With `tagged`, a value that JSON would turn into a string is labelled with its type."""
    name = type(value).__name__
    match name:
        case "dict":
            return {field: _plain(each, tagged, nested=True) for field, each in value.items()}
        case "list":
            return [_plain(each, tagged, nested=True) for each in value]
        case "datetime" if nested and not tagged:  # As JSON.stringify writes it.
            return f"{value.isoformat(timespec='milliseconds')}Z"
        case "Decimal128":
            return value.to_decimal()
        case "str" | "int" | "Int64" | "float" | "bool" | "NoneType":
            return value
    plain = value if name in _TYPES else repr(value)
    return {f"${_TYPES.get(name, (name,))[0]}": plain} if tagged else plain
