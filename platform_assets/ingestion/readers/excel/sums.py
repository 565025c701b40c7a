"""Recognizes a formula that adds up its own column, which makes its row a total."""

import re
import struct

from openpyxl.utils import get_column_letter

_SUM = re.compile(r"(?:SUM\(|SUBTOTAL\(10?9[,;]|SUBTOTAL\(9[,;])([^()]+)\)")
_DECORATION = re.compile(r"^OF:|[=+]+(?=SU)|[\s$]")
_AREAS, _CALLS = (0x25, 0x45, 0x65), (0x22, 0x42, 0x62)  # Tokens of a compiled formula.
_SUM_ENDINGS = (b"\x01\x04\x00", b"\x02\x58\x01")  # A count of arguments, and the number of SUM or SUBTOTAL.


def _terms(formula: str) -> list[str]:
    found = _SUM.fullmatch(_DECORATION.sub("", formula.upper())) if "su" in formula[:12].lower() else None
    terms = re.split("[,;:+]", found[1]) if found else []
    return terms if len(terms) > 1 else []


def sums_column(formula: str, column: int) -> bool:
    """For C2:C9, and for OpenDocument's [.C2:.C9]."""
    terms = _terms(formula)
    return bool(terms) and {term.strip("[.]").rstrip("0123456789") for term in terms} == {get_column_letter(column + 1)}


def sums_column_r1c1(formula: str, column: int) -> bool:
    terms = _terms(formula)
    return bool(terms) and all(re.fullmatch(rf"R[-\[\]0-9]+C({column + 1})?", term) for term in terms)


def sums_column_compiled(tokens: bytes, column: int, row_bytes: int) -> bool:
    """For the binary formats, which store one area and then the function."""
    if tokens.startswith((b"\x1e\x09\x00", b"\x1e\x6d\x00")):  # SUBTOTAL's 9 or 109.
        tokens = tokens[3:]
    columns_at = 1 + 2 * row_bytes
    call = tokens[columns_at + 4 :]
    if len(call) != 4 or tokens[0] not in _AREAS:
        return False
    is_sum = call.startswith(b"\x19\x10") or (call[0] in _CALLS and call[1:] in _SUM_ENDINGS)
    return is_sum and {each & 0x3FFF for each in struct.unpack_from("<HH", tokens, columns_at)} == {column}
