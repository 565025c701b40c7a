"""Renders rows in COPY's text format. The server takes it more quickly than CSV, and nearly as quickly as binary."""

import io

import numpy as np
import polars as pl

_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}
_BYTES_AT_ONCE = 2**17  # This fits in the processor's cache.


def copy_text(rows: pl.DataFrame) -> io.BytesIO:
    """Few values need escaping, and the rendered text shows that several times more quickly than the cells do."""
    text = _unescaped(rows)
    separators, nulls = rows.height * rows.width, sum(rows.null_count().row(0))
    if _count_special_bytes(text) == separators + nulls:
        return text
    needs_escaping = rows.select(pl.col(pl.String).str.contains(r"[\\\t\n\r]").any())
    escaped = [rows[each.name].str.replace_many(_ESCAPES) for each in needs_escaping if each.item()]
    return _unescaped(rows.with_columns(escaped))


def _unescaped(rows: pl.DataFrame) -> io.BytesIO:
    text = io.BytesIO()
    rows.write_csv(text, include_header=False, separator="\t", quote_style="never", null_value=r"\N")
    return text


def _count_special_bytes(text: io.BytesIO) -> int:
    data = np.frombuffer(text.getbuffer(), np.uint8)
    pieces = np.split(data, range(_BYTES_AT_ONCE, len(data), _BYTES_AT_ONCE))
    return sum(int(np.count_nonzero((piece <= ord("\r")) | (piece == ord("\\")))) for piece in pieces)
