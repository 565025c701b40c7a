"""Quick tests on a column of text. Comparing first bytes is ten times as fast as a pattern, and rules most out."""

import polars as pl


def may_have_blanks(cells: pl.Series) -> bool:
    """False if each cell starts with a visible ASCII character, or is null."""
    return (cells < "!").any() or (cells >= "\x7f").any()


def empty_as_null(cells: pl.Series) -> pl.Series:
    is_empty = cells == ""
    return cells.set(is_empty.fill_null(False), None) if is_empty.any() else cells
