"""Tables and columns as a database describes them, in terms that are the same for every engine."""

import re
from dataclasses import dataclass, field
from typing import Literal

ValueKind = Literal[
    "text",
    "char",  # Text that the engine pads with spaces.
    "integer",
    "decimal",
    "float",
    "real",  # A float of 32 bits.
    "boolean",
    "date",
    "time",
    "timestamp",
    "uuid",
    "binary",
    "json",
    "mixed",  # Values of several kinds, as SQLite and MongoDB allow.
    "unknown",  # No declared type, and no value to infer one from.
]

NUMBERS: frozenset[ValueKind] = frozenset({"integer", "decimal", "float", "real"})
TEXTS: frozenset[ValueKind] = frozenset({"text", "char"})
TEMPORAL: frozenset[ValueKind] = frozenset({"date", "timestamp"})

# A type that is read as one of the kinds above, and means more than that beside certain others.
Subtype = Literal["set", "bit field", "bit string", "interval", "spatial", "geometric"]

_SUBTYPES: dict[Subtype, tuple[ValueKind, str]] = {
    "set": ("text", r"set\('.*"),
    "bit field": ("integer", r"bit\(\d+\)"),
    "bit string": ("text", r'(bit|"bit"|bit varying)(\(\d+\))?'),
    "interval": ("text", r"interval\b[a-z0-9 ()]*|duration\[.*"),
    "spatial": (
        "binary",
        r"(multi)?(point|linestring|polygon)|geom(etry)?collection|geometry",
    ),  # As MySQL stores them.
    "geometric": ("text", r"point|lseg|path|polygon"),  # PostgreSQL's.
}


@dataclass(frozen=True)
class Documents:
    """What a scan of a collection showed about one field."""

    path: tuple[str, ...]
    absent: int
    null: int


@dataclass(frozen=True)
class ColumnMetadata:
    name: str
    kind: ValueKind
    type: str = ""  # The engine's name for the type. For a mixed column, what it holds.
    parent: str | None = None  # The column that this one is nested in.
    documents: Documents | None = None
    encoding: str | None = field(default=None, kw_only=True)  # Set only by engines where each column has its own.

    @property
    def subtype(self) -> Subtype | None:
        for subtype, (kind, pattern) in _SUBTYPES.items():
            if self.kind == kind and re.fullmatch(pattern, self.type, re.I | re.S):
                return subtype
        return None

    @property
    def sizes(self) -> list[int]:
        """The numbers that its type is declared with, as in decimal(9,2)."""
        found = re.match(r"[\w ]+\((\d+(?:, ?\d+)?)\)", self.type)
        return [int(each) for each in found[1].split(",")] if found else []


@dataclass(frozen=True)
class TableMetadata:
    name: str
    schema: str | None
    columns: tuple[ColumnMetadata, ...]
    # The primary key comes first. This is None where the engine has no constraints at all.
    unique_keys: tuple[tuple[str, ...], ...] | None = None

    def find(self, name: str) -> ColumnMetadata | None:
        found = closest(name, [column.name for column in self.columns])
        return next((column for column in self.columns if column.name == found), None)

    def is_unique(self, names: list[str]) -> bool:
        return any(set(key) <= set(names) for key in self.unique_keys or ())


def folded(name: str) -> str:
    """Normalizes a name, so that InvoiceLine, invoice_line and invoice.line are equal."""
    return name.casefold().replace("_", "").replace(".", "")


def closest(name: str, names: list[str]) -> str | None:
    """The same name, or else the only one that differs just in letter case, or else just in case and underscores."""
    for normalize in (str, str.casefold, folded):
        found = [each for each in names if normalize(each) == normalize(name)]
        if found:
            return found[0] if len(found) == 1 else None
    return None
