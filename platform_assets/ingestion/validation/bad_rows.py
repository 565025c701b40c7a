"""A row that failed, with what can still be known about it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from platform_assets.ingestion.parsing.convention import Unsettled
from platform_assets.ingestion.parsing.parser import Speller
from platform_assets.ingestion.rejections.errors import RowError
from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.validation.pydantic_path import REFUSED, Judge
from platform_assets.ingestion.validation.storable import storable

_READS_ONE_WAY = re.compile(r"-?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}.*")


@dataclass(frozen=True)
class BadRow:
    line: int
    record: dict[str, str | None]
    problems: list[RowError]
    key: tuple[object, ...] | None  # Its values for `row_identity`, if those cells are valid.
    resend: dict[str, str | None]  # Its cells by field, spelled to mean the same in another file.
    damaged: bool  # Its cells may have shifted, so its key is only likely.


def salvage(
    source: Source,
    identity: Sequence[str],
    judge: Judge,
    cells: Mapping[str, str | None],
    spellers: Mapping[str, Speller],
) -> tuple[tuple[object, ...] | None, dict[str, str | None]]:
    """The row's key and its cells to resend. A cell with no speller is read by itself."""

    def value(field: ModelField, text: str | None, speller: Speller | None) -> object:
        with suppress(Unsettled):
            return judge.cell(field, text, speller or Speller(field.column, source.decimal, source.date_format))
        return REFUSED

    key, resend = {}, dict(cells)
    for field in judge.fields:
        text, speller = cells.get(field.name), spellers.get(field.name)
        if field.name not in cells and field.default is not None:
            resend[field.name] = str(storable(field.default, field.column))  # An empty cell would be NULL.
        if field.name in identity:
            key[field.name] = value(field, text, speller)
        if speller and text and field.column.kind != "text" and not _READS_ONE_WAY.fullmatch(text):
            # 03/04/2026 was settled by other rows of its file, which an export will not have.
            meant = value(field, text, speller)
            if (
                (plain := _plainly(meant, source.decimal or "."))
                and plain != text
                and value(field, plain, None) == meant
            ):
                resend[field.name] = plain
    parts = tuple(key.get(name, cells.get(name)) for name in identity)  # An event's position is no field.
    known = bool(parts) and all(part is not REFUSED for part in parts)
    return parts if known else None, resend


def _plainly(value: object, mark: str) -> str | None:
    if isinstance(value, date):
        return str(value)
    if isinstance(value, bool) or not isinstance(value, Decimal | float | int):
        return None
    text = f"{Decimal(str(value)):f}"
    three_places = len(text.partition(".")[2]) == 3  # They could be taken for thousands.
    return text.replace(".", mark) + "0" * three_places
