"""Writes a value in canonical form back as a literal of the target's column, so that the repaired cell validates."""

import re

from platform_assets.migration.connectors.metadata import NUMBERS, ColumnMetadata
from platform_assets.warehouse.primitives import postgresql
from platform_assets.warehouse.primitives.syntax import Syntax

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_HEX = re.compile(r"[0-9a-f]*")


def literal(syntax: Syntax, text: str | None, column: ColumnMetadata) -> str:
    """`text` is the value in canonical form."""
    if text is None:
        return "null"
    if column.kind == "boolean" and text in ("true", "false", "1", "0"):
        return syntax.boolean_literal(text in ("true", "1"))
    if column.kind in NUMBERS and _NUMBER.fullmatch(text):
        return syntax.real_literal(text) if column.kind == "real" else text
    if column.kind == "binary":
        digits = text.removeprefix("\\x").replace("-", "")
        if _HEX.fullmatch(digits):
            return syntax.binary_literal(digits)
    if syntax is postgresql.SYNTAX and column.type.endswith("[]"):
        return postgresql.SYNTAX.array_literal(text, column.type)
    return syntax.text_literal(text)
