"""Finds a file's header by looking for the declared columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise

from platform_assets.core import limits
from platform_assets.core.wording import counted, listed, quoted
from platform_assets.ingestion.cdc.markers import marker_of
from platform_assets.ingestion.readers.sizes import too_many_columns
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.fields import ModelField

SEARCHED_ROWS = 100

_VALUE = re.compile(r"^\W*\d")  # Starts like a number or a date.


def _tidy(name: str) -> str:
    name = name.strip()
    if len(name) > limits.NAME_LENGTH:  # Normalizing can take quadratic time.
        return name
    return unicodedata.normalize("NFKC", name).strip().removeprefix("'")  # A CSV export guards names with that too.


def _loose(name: str) -> str:
    name = _tidy(name)
    return name if len(name) > limits.NAME_LENGTH else re.sub(r"[\s_.\-\ufeff]+", "", name.casefold())


@dataclass(frozen=True)
class Header:
    names: list[str]  # Every column, with a made-up name where the file's is empty or repeated.
    positions: dict[str, int]  # Where each field is.
    notes: list[str]
    named: int  # How many columns there are up to the last that has a name.

    @property
    def names_by_field(self) -> dict[str, str]:
        return {field: self.names[position] for field, position in self.positions.items()}

    @cached_property
    def markers(self) -> dict[str, int]:
        """Where each delete marker is that the source does not read."""
        used = set(self.positions.values())
        return {name: at for at, name in enumerate(self.names) if at not in used and marker_of(name)}


class Matcher:
    """Matches a column's name to a field, ignoring letter case, spaces and underscores."""

    def __init__(self, fields: Sequence[ModelField]) -> None:
        self.fields = fields
        # An alias outranks another field's name. A loose match counts only if one field has it.
        self._exact = {_tidy(field.name): field.name for field in fields}
        self._exact |= {_tidy(alias): field.name for field in fields for alias in field.headers[:-1]}
        loose = {(_loose(name), field) for name, field in self._exact.items()}
        owners = Counter(name for name, _ in loose)
        self._loose = {name: field for name, field in loose if owners[name] == 1 and name}

    def field(self, name: str) -> str | None:
        return self._exact.get(_tidy(name)) or self._loose.get(_loose(name))

    def rank(self, names: Sequence[str]) -> tuple[int, bool]:
        """How much a row looks like the header. All rows that would do as one rank the same, so the first wins."""
        found = {self.field(name) for name in set(names)} - {None}
        enough = len(found) >= min(2, len(self.fields)) and all(f.name in found for f in self.fields if f.required)
        return len(self.fields) + 1 if enough else len(found), bool(found) or sum(map(bool, names)) > 1

    def suffices(self, names: Sequence[str]) -> bool:
        return self.rank(names)[0] > len(self.fields)

    def positions(self, names: Sequence[str]) -> dict[str, int]:
        found = {self.field(name): at for at, name in enumerate(names)}
        return {field: at for field, at in found.items() if field}

    def header(self, names: Sequence[str], line: int | None, above: Sequence[Sequence[str]] = ()) -> Header:
        if len(names) > limits.COLUMNS:
            raise too_many_columns(line)
        if sum(map(len, names)) > limits.HEADER_SIZE:
            raise header_too_long(line)
        positions: dict[str, int] = {}
        for position, name in enumerate(names):
            field = self.field(name)
            if field and positions.setdefault(field, position) != position:
                both = f"{quoted(names[positions[field]])} and {quoted(name)}"
                raise FileError(f"the columns {both} could both be {field}. Remove or rename one of them.", line)
        absent = [field for field in self.fields if field.name not in positions]
        missing = [field for field in absent if field.required or not positions]
        if missing:
            raise missing_columns(missing, names, line)
        self._refuse_rows_above(above, positions, len(names), line)
        used = set(positions.values())
        surplus = {_loose(name): name for at, name in enumerate(names) if at not in used and name.strip()}
        refuse_misspelling(absent, list(surplus.values()), line)
        notes = []
        titles = sum(any(cell.strip() for cell in row) for row in above)
        if titles:
            notes.append(f"Skipped {counted(titles, 'line')} above the header.")
        shown = [quoted(name, 40) for name in surplus.values() if not name.startswith("_dlq_")]
        if shown:
            notes.append(f"Columns that the model does not have were left out: {listed(shown)}.")
        lacked = listed([field.name for field in absent if not field.is_control])
        if lacked:
            notes.append(f"Columns that the file does not have took their defaults, in updated rows too: {lacked}.")
        return Header(_distinct(names), positions, notes, max(at for at, name in enumerate(names, 1) if name.strip()))

    def _refuse_rows_above(
        self, above: Sequence[Sequence[str]], positions: dict[str, int], width: int, line: int | None
    ) -> None:
        """Sorting a file can move its header down, and the rows above it are then no title."""
        present = [field for field in self.fields if field.name in positions]
        filled = [positions[field.name] for field in present if not field.accepts_null]
        numeric = [
            positions[f.name]
            for f in present
            if not f.accepts_null and f.column.kind not in ("text", "boolean", "json")
        ]
        rows = [[*row, *[""] * width] for row in above if sum(map(bool, row)) > width / 2 and len(row) <= width]
        alike = [
            row
            for row in rows
            if all(row[at].strip() for at in filled) and all(_VALUE.search(row[at]) for at in numeric)
        ]
        if len(alike) >= (1 if numeric else 3) and (numeric or width > 2):
            raise FileError(
                f"this is the header, and {counted(len(alike), 'row')} above it would fit its columns. "
                "Move the header to the top, or set skip_rows on the source if those are no data.",
                line,
            )


def header_too_long(line: int | None) -> FileError:
    return FileError(
        f"the header and the lines above it are over the limit of {limits.HEADER_SIZE >> 20} MB. "
        "Check that this is the right file, or set skip_rows.",
        line,
    )


def refuse_misspelling(absent: Sequence[ModelField], surplus: Sequence[str], line: int | None) -> None:
    """Loaded as it is, a mistyped optional column would empty that field in every row that it updates."""
    names = {_loose(name): name for name in surplus if name.strip()[-1:].isalpha()}  # "Phone 2" is no typo of "Phone".
    for field in absent:
        if typo := get_close_matches(_loose(field.headers[0]), names, 1, 0.85):
            raise FileError(
                f"the column {quoted(names[typo[0]])} may be a misspelling of {quoted(field.headers[0])}. "
                f"Rename it, or add an empty column {quoted(field.headers[0])} if it is something else.",
                line,
            )


def missing_columns(
    missing: Sequence[ModelField], names: Sequence[str], line: int | None, alternative: str = ""
) -> FileError:
    found = listed([quoted(name, 40) for name in names if name.strip()], 20) or "nothing"
    advice = f"Correct the file, {alternative}" if alternative else "Correct the file"
    return FileError(
        f"{counted(len(missing), 'column')} missing: {listed([quoted(field.headers[0]) for field in missing], 20)}. "
        f"Found {found}. {advice}, or give the field an alias with the file's name for it.",
        line,
    )


def likely_header(rows: Sequence[Sequence[str]]) -> list[str]:
    """Guesses the header when no columns are declared: the first row of words about as full as the rows under it."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    widest = max(map(len, filled), default=0)
    usual = Counter(len(cells) for cells in filled if len(cells) > widest / 2).most_common(1)
    for row, cells in zip(rows, filled, strict=True):
        values = [cell for cell in cells if _VALUE.search(cell)]
        if usual and len(cells) >= usual[0][0] and (len(values) <= len(cells) * 2 / 3 or _are_years(values)):
            return list(row)
    return []


def _are_years(cells: Sequence[str]) -> bool:
    """Years at even steps, as statistical tables name their columns."""
    years = [int(cell) for cell in cells if re.fullmatch("(19|20)[0-9]{2}", cell)]
    steps = {later - year for year, later in pairwise(years)}
    return len(years) == len(cells) > 2 and len(steps) == 1 and 0 not in steps


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for number, name in enumerate((name.strip() for name in names), 1):
        distinct[name if name and name not in distinct else f"{name} (column {number})".strip()] = None
    return list(distinct)
