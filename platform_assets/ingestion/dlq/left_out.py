"""The lines in which a load's message lists the rows of an export that did not load.

The load log has those rows nowhere else, so the wording is a stored format. It is written and read here alone.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from platform_assets.core.wording import counted, listed, printable

_NOTE = re.compile(r"^Left out ([0-9,]+) (?:rows? already|stale rows?,|(corrected) rows?,) .*", re.M)


def closed_note(what: str, ids: Sequence[str]) -> str:
    return f"Left out {counted(len(ids), 'row')} already {printable(what)}: {listed(ids)}."


def stale_note(load_by_line: Mapping[int, int]) -> str:
    lines = listed([f"line {line} (load {load_id})" for line, load_id in sorted(load_by_line.items())], 20)
    return (
        f"Left out {counted(len(load_by_line), 'stale row')}, whose row a later one has replaced or deleted: {lines}. "
        "To change such a row, send it in an ordinary file."
    )


def obsolete_note(rows: int) -> str:
    return f"Left out {counted(rows, 'corrected row')}, whose file's rows have been replaced or undone since."


@dataclass(frozen=True)
class LeftOut:
    notes: list[str]
    rows: int
    obsolete_rows: int  # The load's `rows_read` includes these, and not the others.


def parse(message: str | None) -> LeftOut:
    found = list(_NOTE.finditer(message or ""))
    counts = [(int(each[1].replace(",", "")), bool(each[2])) for each in found]
    obsolete = sum(rows for rows, is_obsolete in counts if is_obsolete)
    return LeftOut([each[0] for each in found], sum(rows for rows, _ in counts), obsolete)
