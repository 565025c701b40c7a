"""Finds a file's header by looking for the declared columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from platform_assets.core.wording import counted, listed, quoted
from platform_assets.ingestion.fields import ModelField
from platform_assets.ingestion.problems import FileFault

SEARCHED_ROWS = 100
MAX_COLUMNS = 16_384


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip()


def _loose(name: str) -> str:
    return re.sub(r"[\s_.\-\ufeff]+", "", _tidy(name).casefold())


@dataclass(frozen=True)
class Header:
    names: list[str]  # Every column, with a made-up name where the file's is empty or repeated.
    positions: dict[str, int]  # Where each field is.
    notes: list[str]

    @property
    def spelled(self) -> dict[str, str]:
        return {field: self.names[position] for field, position in self.positions.items()}


class Matcher:
    """Tells which field a column's name means, whatever its letter case, spaces and underscores."""

    def __init__(self, fields: Sequence[ModelField]) -> None:
        self.fields = fields
        # An alias outranks another field's name. A loose spelling counts only if one field has it.
        self._exact = {_tidy(field.name): field.name for field in fields}
        self._exact |= {_tidy(alias): field.name for field in fields for alias in field.headers[:-1]}
        loose = {(_loose(name), field) for name, field in self._exact.items()}
        owners = Counter(name for name, _ in loose)
        self._loose = {name: field for name, field in loose if owners[name] == 1 and name}

    def field(self, name: str) -> str | None:
        return self._exact.get(_tidy(name)) or self._loose.get(_loose(name))

    def score(self, names: Iterable[str]) -> int:
        return len({self.field(name) for name in names} - {None})

    def header(self, names: Sequence[str], line: int | None) -> Header:
        if len(names) > MAX_COLUMNS:
            raise FileFault(f"the file has more than {MAX_COLUMNS:,} columns. Remove those that are not needed.", line)
        positions: dict[str, int] = {}
        for position, name in enumerate(names):
            if (field := self.field(name)) and positions.setdefault(field, position) != position:
                both = f"{quoted(names[positions[field]])} and {quoted(name)}"
                raise FileFault(f"the columns {both} could both be {field}. Remove or rename one of them.", line)
        absent = [field for field in self.fields if field.name not in positions]
        if missing := [quoted(field.headers[0]) for field in absent if field.required or not positions]:
            found = listed([quoted(name, 40) for name in names if name.strip()], 20) or "nothing"
            raise FileFault(
                f"{counted(len(missing), 'column')} missing: {listed(missing, 20)}. Found {found}. "
                "Correct the header, or give the field an alias with the file's name for it.",
                line,
            )
        used = set(positions.values())
        notes = []
        if surplus := [quoted(name, 40) for at, name in enumerate(names) if at not in used and name.strip()]:
            notes.append(f"Columns that the model does not have were left out: {listed(surplus)}.")
        if absent:
            notes.append(
                f"Columns that the file does not have took their defaults: {listed([f.name for f in absent])}."
            )
        return Header(_distinct(names), positions, notes)


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for number, name in enumerate((name.strip() for name in names), 1):
        distinct[name if name and name not in distinct else f"{name} (column {number})".strip()] = None
    return list(distinct)
