"""A row that failed, with what can still be known about it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from platform_assets.ingestion.parsing.convention import AmbiguousFormat
from platform_assets.ingestion.parsing.notation import Notation
from platform_assets.ingestion.parsing.parser import CellParser
from platform_assets.ingestion.rejections.errors import RowError
from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.validation.pydantic_path import INVALID, PydanticValidator
from platform_assets.ingestion.validation.storable import storable

_UNAMBIGUOUS = re.compile(r"-?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}.*")


@dataclass(frozen=True)
class BadRow:
    line: int
    record: dict[str, str | None]
    errors: list[RowError]
    key: tuple[object, ...] | None  # Its values for `row_identity`, if those cells are valid.
    resend: dict[str, str | None]  # Its cells by field, normalized so that they mean the same in another file.
    damaged: bool  # Its cells may have shifted, so its key is only likely.


def salvage(
    source: Source,
    identity: Sequence[str],
    validator: PydanticValidator,
    cells: Mapping[str, str | None],
    parsers: Mapping[str, CellParser],
) -> tuple[tuple[object, ...] | None, dict[str, str | None]]:
    """Returns the row's key and its cells to resend. A cell with no parser is parsed without its column's context."""

    def value(field: ModelField, text: str | None, parser: CellParser | None) -> object:
        if parser is None:
            notation = Notation.from_options(vars(source))
            parser = CellParser(field.column, source.decimal, source.date_format, notation=notation)
        with suppress(AmbiguousFormat):
            return validator.cell(field, text, parser)
        return INVALID

    key, resend = {}, dict(cells)
    for field in validator.fields:
        text, parser = cells.get(field.name), parsers.get(field.name)
        if field.name not in cells and field.default is not None:
            resend[field.name] = str(storable(field.default, field.column))  # An empty cell would be NULL.
        if field.name in identity:
            key[field.name] = value(field, text, parser)
        if parser and text and field.column.kind != "text" and not _UNAMBIGUOUS.fullmatch(text):
            # Other rows of its file decided how to parse 03/04/2026, and a DLQ export will not have them.
            meant = value(field, text, parser)
            plain = _render_unambiguous(meant, source.decimal or ".")
            if plain and plain != text and value(field, plain, None) == meant:
                resend[field.name] = plain
    parts = tuple(key.get(name, cells.get(name)) for name in identity)  # An event's position is no field.
    known = bool(parts) and all(part is not INVALID for part in parts)
    return parts if known else None, resend


def _render_unambiguous(value: object, mark: str) -> str | None:
    if isinstance(value, date):
        return str(value)
    if isinstance(value, bool) or not isinstance(value, Decimal | float | int):
        return None
    text = f"{Decimal(str(value)):f}"
    if len(text.partition(".")[2]) == 3:  # Exactly three decimal places could be taken for thousands.
        text += "0"
    return text.replace(".", mark)
